// The stream type: entries, the counters that outlive them, consumer groups and producers.
// - No entry's id is above history.last_id.
// - A group may still list an entry as pending after the entry has gone.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "server/data/keyspace/object.h"
#include "server/features/types/stream/consumer_group.h"
#include "server/features/types/stream/entry_log.h"
#include "server/features/types/stream/producers.h"

namespace redoubt::server::stream {

// What becomes of an entry that consumer groups still refer to, when it is deleted.
enum class References {
  kKeep,     // It goes, and stays on their pending lists.
  kDelete,   // It goes from their pending lists too.
  kRespect,  // It stays until every group has read and acknowledged it.
};

struct History {
  Id last_id;
  Id max_deleted_id;  // Trimming does not count.
  std::uint64_t entries_added = 0;
};

class Stream final : public Object {
 public:
  static constexpr ValueType kType = ValueType::kStream;
  using Groups = std::map<std::string, ConsumerGroup, std::less<>>;

  explicit Stream(RetryWindow window = {}, EntryLog entries = {}) : producers(window), entries_(std::move(entries)) {}

  ValueType type() const override { return kType; }
  std::string_view encoding() const override { return "stream"; }
  std::size_t memory_usage(std::size_t samples) const override;
  std::size_t free_effort() const override;
  std::unique_ptr<Object> clone() const override { return std::make_unique<Stream>(*this); }

  const EntryLog& entries() const { return entries_; }
  void append(Id id, std::span<const std::string_view> fields, NodeLimits limits);  // `id` is above the last.
  bool erase(Id id);
  Trimmed trim(const Trim& rule, References references);

  ConsumerGroup* find_group(std::string_view name);
  const ConsumerGroup* find_group(std::string_view name) const;
  bool is_referenced(Id id) const;  // Some group has yet to read or acknowledge it.
  bool drop_references(Id id);
  // Moves a group past `id`, the first entry that it has not read.
  void advance(ConsumerGroup& group, Id id) const;
  // Entries that the group has yet to read. Deletions can make this, and the next, unknowable without a scan.
  std::optional<std::int64_t> lag(const ConsumerGroup& group) const;
  std::optional<std::int64_t> entries_added_through(Id id) const;

  History history;
  Groups groups;
  Producers producers;

 private:
  bool has_deletions_from(Id id) const;

  EntryLog entries_;
};

}  // namespace redoubt::server::stream
