#include "server/features/types/stream/consumer_group.h"

namespace redoubt::server::stream {

ConsumerGroup::ConsumerGroup(const ConsumerGroup& other)
    : last_delivered(other.last_delivered),
      entries_read(other.entries_read),
      consumers_(other.consumers_),
      pending_(other.pending_),
      queue_(other.queue_),
      turns_(other.turns_),
      released_(other.released_) {
  for (auto& [name, consumer] : consumers_) {
    consumer.name = name;
    for (const Id id : consumer.pending) pending_.at(id).owner = &consumer;
  }
}

Consumer* ConsumerGroup::find_consumer(std::string_view name) {
  return const_cast<Consumer*>(std::as_const(*this).find_consumer(name));
}

const Consumer* ConsumerGroup::find_consumer(std::string_view name) const {
  const auto found = consumers_.find(name);
  return found == consumers_.end() ? nullptr : &found->second;
}

Consumer& ConsumerGroup::add_consumer(std::string_view name, UnixMillis now) {
  auto& [kept_name, consumer] = *consumers_.try_emplace(std::string(name)).first;
  consumer.name = kept_name;
  consumer.seen_at = now;
  return consumer;
}

void ConsumerGroup::remove_consumer(Consumer& consumer) {
  while (!consumer.pending.empty()) acknowledge(*consumer.pending.rbegin());
  consumers_.erase(consumers_.find(consumer.name));
}

const Pending* ConsumerGroup::find_pending(Id id) const {
  const auto found = pending_.find(id);
  return found == pending_.end() ? nullptr : &found->second;
}

void ConsumerGroup::assign(Id id, Consumer& owner, UnixMillis delivered_at, std::int64_t deliveries) {
  put(id, {&owner, delivered_at, deliveries, ++turns_});
  owner.pending.insert(owner.pending.end(), id);
}

void ConsumerGroup::release(Id id, std::int64_t deliveries) {
  put(id, {nullptr, UnixMillis(), deliveries, ++turns_});
  ++released_;
}

bool ConsumerGroup::acknowledge(Id id) {
  const auto found = pending_.find(id);
  if (found == pending_.end()) return false;
  unlist(id, found->second);
  pending_.erase(found);
  return true;
}

void ConsumerGroup::scan_waiting(UnixMillis latest, FunctionRef<bool(Id)> visit) const {
  for (const auto& [place, id] : queue_) {
    if (place.first > latest || !visit(id)) return;
  }
}

void ConsumerGroup::for_each_released(FunctionRef<void(Id)> visit) const {
  std::size_t left = released_;
  scan_waiting(UnixMillis::min(), [&](Id id) { return left-- > 0 && (visit(id), true); });
}

std::size_t ConsumerGroup::memory_usage() const {
  constexpr std::size_t kPerPending = sizeof(PendingList::value_type) + sizeof(Place) + 2 * sizeof(Id);
  return sizeof *this + pending_.size() * kPerPending + consumers_.size() * sizeof(Consumers::value_type);
}

// New deliveries come last in every order, so the end is the hint to give.
void ConsumerGroup::put(Id id, const Pending& entry) {
  const std::size_t before = pending_.size();
  Pending& stored = pending_.try_emplace(pending_.end(), id, entry)->second;
  if (pending_.size() == before) unlist(id, std::exchange(stored, entry));
  queue_.try_emplace(queue_.end(), place_of(entry), id);
}

void ConsumerGroup::unlist(Id id, const Pending& entry) {
  queue_.erase(place_of(entry));
  if (entry.owner) {
    entry.owner->pending.erase(id);
  } else {
    --released_;
  }
}

}  // namespace redoubt::server::stream
