#include "server/features/types/stream/producers.h"

#include <xxhash.h>

#include <bit>
#include <vector>

namespace redoubt::server::stream {

std::string fingerprint(std::span<const std::string_view> fields) {
  // The sum keeps a repeated pair from cancelling itself out.
  XXH128_hash_t sum{};
  XXH128_hash_t parity{};
  std::string pair;
  for (std::size_t i = 0; i < fields.size(); i += 2) {
    const std::uint64_t name_size = fields[i].size();
    pair.assign(fields[i]).append(reinterpret_cast<const char*>(&name_size), sizeof name_size).append(fields[i + 1]);
    const XXH128_hash_t hash = XXH3_128bits(pair.data(), pair.size());
    sum = {sum.low64 + hash.low64, sum.high64 + hash.high64};
    parity = {parity.low64 ^ hash.low64, parity.high64 ^ hash.high64};
  }
  const std::uint64_t mixed[] = {sum.low64 ^ std::rotl(parity.high64, 1), sum.high64 ^ std::rotl(parity.low64, 1)};
  return {reinterpret_cast<const char*>(mixed), sizeof mixed};
}

Producers::Producers(const Producers& other) : window_(other.window_) {
  for (const auto& [producer, history] : other.histories_) {
    for (const Record& kept : history.records) record(producer, kept.token, kept.id, UnixMillis());
  }
  added = other.added;
  duplicates = other.duplicates;
}

void Producers::set_window(RetryWindow window) {
  window_ = window;
  histories_.clear();
  size_ = 0;
}

std::optional<Id> Producers::find(std::string_view producer, std::string_view token, UnixMillis now) const {
  const auto history = histories_.find(producer);
  if (history == histories_.end()) return std::nullopt;
  const auto found = history->second.by_token.find(token);
  if (found == history->second.by_token.end() || has_expired(found->second->id, now)) return std::nullopt;
  return found->second->id;
}

void Producers::record(std::string_view producer, std::string_view token, Id id, UnixMillis now) {
  sweep(now);
  auto known = histories_.find(producer);
  History& history = (known == histories_.end() ? histories_.try_emplace(std::string(producer)).first : known)->second;
  if (const auto old = history.by_token.find(token); old != history.by_token.end()) drop(history, old->second);
  const auto fresh = history.records.insert(history.records.end(), {std::string(token), id});
  history.by_token.emplace(fresh->token, fresh);
  ++size_;
  ++added;
  if (std::ssize(history.records) > window_.size) drop(history, history.records.begin());
}

void Producers::for_each(UnixMillis now, Visit visit) const {
  std::vector<const Record*> live;
  for (const auto& [producer, history] : histories_) {
    live.clear();
    for (const Record& kept : history.records) {
      if (!has_expired(kept.id, now)) live.push_back(&kept);
    }
    if (!live.empty()) visit(producer, live);
  }
}

Producers::Counts Producers::count(UnixMillis now) const {
  Counts counts;
  for_each(now, [&](std::string_view, std::span<const Record* const> records) {
    ++counts.producers;
    counts.records += records.size();
  });
  return counts;
}

bool Producers::has_expired(Id id, UnixMillis now) const {
  const std::int64_t horizon = count_of(now - Seconds(window_.seconds));
  return horizon >= 0 && id.ms <= static_cast<std::uint64_t>(horizon);
}

void Producers::drop(History& history, std::list<Record>::iterator record) {
  history.by_token.erase(record->token);
  history.records.erase(record);
  --size_;
}

// Two producers a call, in rotation: faster than new ones can appear.
void Producers::sweep(UnixMillis now) {
  for (int step = 0; step < 2 && !histories_.empty(); ++step) {
    auto next = histories_.upper_bound(swept_through_);
    if (next == histories_.end()) next = histories_.begin();
    swept_through_ = next->first;
    History& history = next->second;
    while (!history.records.empty() && has_expired(history.records.front().id, now)) {
      drop(history, history.records.begin());
    }
    if (history.records.empty()) histories_.erase(next);
  }
}

}  // namespace redoubt::server::stream
