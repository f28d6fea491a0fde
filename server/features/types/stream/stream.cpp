#include "server/features/types/stream/stream.h"

#include <algorithm>

namespace redoubt::server::stream {

std::size_t Stream::memory_usage(std::size_t samples) const {
  const EntryLog::Nodes& nodes = entries_.nodes();
  std::size_t sampled = 0;
  std::size_t sampled_bytes = 0;
  for (auto node = nodes.begin(); node != nodes.end() && (samples == 0 || sampled < samples); ++node, ++sampled) {
    sampled_bytes += sizeof *node + node->second.allocated_bytes();
  }
  constexpr std::size_t kPerProducerRecord = sizeof(Producers::Record) + 8 * sizeof(void*);
  std::size_t bytes = sizeof *this + producers.size() * kPerProducerRecord;
  if (sampled > 0) bytes += sampled_bytes * nodes.size() / sampled;
  for (const auto& [name, group] : groups) bytes += name.size() + group.memory_usage();
  return bytes;
}

std::size_t Stream::free_effort() const {
  std::size_t effort = entries_.nodes().size() + producers.size() + groups.size();
  // Enough groups are by themselves reason to free in the background.
  constexpr std::size_t kGroupsCounted = 64;
  if (groups.size() > kGroupsCounted) return effort;
  for (const auto& [name, group] : groups) effort += group.consumers().size() + group.pending().size() / 2;
  return effort;
}

void Stream::append(Id id, std::span<const std::string_view> fields, NodeLimits limits) {
  entries_.append(id, fields, limits);
  history.last_id = id;
  history.entries_added += history.entries_added < INT64_MAX;
}

bool Stream::erase(Id id) {
  if (!entries_.erase(id)) return false;
  history.max_deleted_id = std::max(history.max_deleted_id, id);
  return true;
}

Trimmed Stream::trim(const Trim& rule, References references) {
  if (references == References::kKeep) return entries_.trim(rule);
  const auto may_remove = [&](Id id) {
    if (references == References::kDelete) drop_references(id);
    return references == References::kDelete || !is_referenced(id);
  };
  return entries_.trim(rule, may_remove);
}

ConsumerGroup* Stream::find_group(std::string_view name) {
  return const_cast<ConsumerGroup*>(std::as_const(*this).find_group(name));
}

const ConsumerGroup* Stream::find_group(std::string_view name) const {
  const auto found = groups.find(name);
  return found == groups.end() ? nullptr : &found->second;
}

bool Stream::is_referenced(Id id) const {
  return std::ranges::any_of(groups, [id](const auto& named) {
    return named.second.last_delivered < id || named.second.find_pending(id) != nullptr;
  });
}

bool Stream::drop_references(Id id) {
  bool dropped = false;
  for (auto& [name, group] : groups) dropped |= group.acknowledge(id);
  return dropped;
}

void Stream::advance(ConsumerGroup& group, Id id) const {
  if (group.entries_read && group.last_delivered >= entries_.first_id() && !has_deletions_from(group.last_delivered)) {
    group.entries_read = *group.entries_read + (*group.entries_read < INT64_MAX);
  } else {
    group.entries_read = entries_added_through(id);
  }
  group.last_delivered = id;
}

std::optional<std::int64_t> Stream::lag(const ConsumerGroup& group) const {
  if (history.entries_added == 0 || entries_.empty()) return 0;
  if (group.last_delivered < entries_.first_id() && history.max_deleted_id < entries_.first_id())
    return entries_.size();
  const bool counted = group.entries_read && !has_deletions_from(group.last_delivered);
  const auto read = counted ? group.entries_read : entries_added_through(group.last_delivered);
  return read ? std::optional<std::int64_t>(history.entries_added - *read) : std::nullopt;
}

std::optional<std::int64_t> Stream::entries_added_through(Id id) const {
  if (history.entries_added == 0 || (entries_.empty() && id <= history.last_id)) return history.entries_added;
  if (id > history.last_id || (id != Id::min() && id < history.max_deleted_id)) return std::nullopt;
  if (id == history.last_id) return history.entries_added;
  const Id first = entries_.first_id();
  if (id > first || history.max_deleted_id >= first) return std::nullopt;
  return history.entries_added - entries_.size() + (id == first ? 1 : 0);
}

bool Stream::has_deletions_from(Id id) const {
  return !entries_.empty() && history.max_deleted_id != Id::min() && id <= history.max_deleted_id;
}

}  // namespace redoubt::server::stream
