// The text of the file of keys. A first line gives the format and the sentinel's id. Then come the journal's kind of
// lines, each with one KeyRecord, and a sync mark after each batch.
// - A power cut may leave anything below the last mark. It is dropped from the first line that is not intact, since
//   nothing was answered on the strength of it. Damage above a mark is an error.
#pragma once

#include <functional>
#include <string_view>

#include "sentinel/messages/key_state.h"

namespace redoubt::sentinel {

// Where the lines that still matter are, so that a compaction copies them without reading them.
class KeyFileIndex {
 public:
  struct Span {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };

  void note(const KeyRecord& record, Span line);
  // In an order that can be replayed. The visitor may move each.
  void for_each_line(const std::function<void(Span&)>& visit);
  std::uint64_t live_bytes() const { return live_bytes_; }

 private:
  struct Key {
    std::map<WriteId, Span> values;
    Span state;
  };

  void replace(Span& old, Span line);

  Span era_;
  std::map<std::string, Key> keys_;
  std::uint64_t live_bytes_ = 0;
};

struct KeyFileContents {
  topology::SentinelId id;
  SavedKeys saved;
  KeyFileIndex index;
  std::uint64_t end = 0;  // Of the lines that are intact.
};

std::string key_file_heading(const topology::SentinelId& id);
std::string key_file_line(const KeyRecord& record);
Result<KeyFileContents> parse_key_file(std::string_view text);

}  // namespace redoubt::sentinel
