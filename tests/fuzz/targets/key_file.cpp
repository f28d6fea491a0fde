// A sentinel's file of keys. Lines that start with a brace are given their checksums. The lines that a compaction would
// keep must give the same keys.
#include "common/base/split.h"
#include "sentinel/daemon/journal_format.h"
#include "sentinel/daemon/key_file_format.h"
#include "sentinel/messages/codec.h"
#include "tests/fuzz/target.h"

namespace redoubt::fuzz {
namespace {

using namespace sentinel;

std::string describe(const SavedKeys& saved) {
  std::string text;
  for (const auto& [name, key] : saved.keys) {
    text += encode(KeyRecord{.key = key.state});
    for (const WriteId write : key.state.values()) text += key.values.at(write);
  }
  return text;
}

}  // namespace

std::vector<std::string> seeds() {
  std::string text = key_file_heading({"id"});
  const KeyRegister state{"key", {1, 3, 1}, KeyVote{{1, 2, 1}, Version{1}, false, {7}}, KeyVote{{1, 3, 1}}};
  for (const KeyRecord& record :
       std::initializer_list<KeyRecord>{{.era = 1}, {.value = KeyValue{"key", 7, "\xff"}}, {.key = state}, {}}) {
    text += encode(record) + "\n";
  }
  return {text, text + encode(KeyRecord{.forgotten = "key"}) + "\n"};
}

bool run(std::string_view input) {
  std::string text;
  for (const std::string_view line : split(input, '\n')) {
    text += line.starts_with('{') ? checked_line(line) : std::string(line) + "\n";
  }
  Result<KeyFileContents> contents = parse_key_file(text);
  if (!contents) return false;
  std::string compacted = key_file_heading({"id"});
  contents->index.for_each_line([&](KeyFileIndex::Span& line) { compacted += text.substr(line.offset, line.size); });
  REDOUBT_CHECK(compacted.size() == key_file_heading({"id"}).size() + contents->index.live_bytes());
  REDOUBT_CHECK(describe(or_throw(parse_key_file(compacted)).saved) == describe(contents->saved));
  return true;
}

}  // namespace redoubt::fuzz
