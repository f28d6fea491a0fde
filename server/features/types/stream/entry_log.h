// A stream's entries in id order, packed into nodes of Redis's layout, so that they save and load by copying.
// - A node is a listpack. It opens with: live count, deleted count, the number of field names, the names, 0.
// - Each entry follows as: flags, its id less the node's (two numbers), its fields, and the count of those elements.
//   An entry with the node's names stores only values; another stores a count, then names and values in turn.
// - Deleting sets a flag. A node goes with its last live entry. Only the ids of live entries are sure to rise.
// - An Entry is a view, which lasts until the next change.
#pragma once

#include <absl/container/btree_map.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "common/base/function_ref.h"
#include "common/base/result.h"
#include "common/packed/listpack.h"
#include "server/features/types/stream/stream_id.h"

namespace redoubt::server::stream {

struct Entry {
  Id id;
  std::size_t field_count;
  bool shares_names;
  Listpack::Iterator names;  // The node's.
  Listpack::Iterator fields;

  // Names and values in turn.
  template <typename Visit>
  void for_each_element(Visit visit) const {
    Listpack::Iterator shared = names;
    Listpack::Iterator own = fields;
    for (std::size_t i = 0; i < field_count; ++i) {
      visit((shares_names ? shared : own).take());
      visit(own.take());
    }
  }
};

// When a node is full. Zero means no limit.
struct NodeLimits {
  std::int64_t entries = 100;
  std::int64_t bytes = 4096;
};

struct Trim {
  std::optional<std::uint64_t> max_length;  // Without it, entries below min_id go.
  Id min_id;
  bool approximate = false;  // Whole nodes are enough.
  std::uint64_t limit = 0;   // No node is begun that could take the number removed past this. Zero means no limit.
};

struct Trimmed {
  std::uint64_t count = 0;
  Id through;  // The last entry removed.
};

class EntryLog {
 public:
  using Nodes = absl::btree_map<Id, Listpack>;
  using Visit = FunctionRef<bool(const Entry&)>;  // Returns whether to go on.
  using MayRemove = FunctionRef<bool(Id)>;

  static constexpr std::size_t kLargestEntry = Listpack::kMostBytes;

  std::uint64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const Nodes& nodes() const { return nodes_; }
  Id first_id() const { return first_id_; }  // Id::min() if there is no entry.

  // `id` is above every entry's, and `fields` holds names and values in turn.
  void append(Id id, std::span<const std::string_view> fields, NodeLimits limits);
  // Adds a node from outside, after the others, once its every element has been checked.
  Status adopt(Id base, Listpack node);
  bool erase(Id id);
  // With `may_remove`, every entry is asked about, and those refused stay.
  Trimmed trim(const Trim& rule, std::optional<MayRemove> may_remove = std::nullopt);

  void scan(Id first, Id last, Visit visit) const;
  void scan_backwards(Id first, Id last, Visit visit) const;
  std::optional<Entry> find(Id id) const;
  std::optional<Entry> front() const { return find(first_id_); }
  std::optional<Entry> back() const;

 private:
  void find_first_id();

  Nodes nodes_;
  std::uint64_t size_ = 0;
  Id first_id_;
};

}  // namespace redoubt::server::stream
