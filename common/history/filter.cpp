#include "common/history/filter.h"

#include <algorithm>

namespace redoubt::history {

bool Filter::matches(const Entry& entry) const {
  return entry.id > after && entry.id < before && entry.at >= since && entry.first_at.value_or(entry.at) <= until &&
         (!kind || kind == entry.kind) && (!actor || actor == entry.actor) && (!name || name == entry.name) &&
         (!group || std::ranges::count(entry.groups, *group) > 0);
}

PageDigest::PageDigest(const Page& page) {
  const std::hash<std::string> hash;
  for (const Entry& entry : page) {
    first_id_ = std::min(first_id_, entry.id);
    last_id_ = std::max(last_id_, entry.id);
    oldest_ = std::min(oldest_, entry.first_at.value_or(entry.at));
    newest_ = std::max(newest_, entry.at);
    words_.push_back(hash(entry.kind));
    if (entry.actor) words_.push_back(hash(*entry.actor));
    if (entry.name) words_.push_back(hash(*entry.name));
    for (const std::string& group : entry.groups) words_.push_back(hash(group));
  }
  std::ranges::sort(words_);
  words_.erase(std::ranges::unique(words_).begin(), words_.end());
  words_.shrink_to_fit();
}

bool PageDigest::may_match(const Filter& filter) const {
  const auto has = [&](const std::optional<std::string>& word) {
    return !word || std::ranges::binary_search(words_, std::hash<std::string>()(*word));
  };
  return last_id_ > filter.after && first_id_ < filter.before && newest_ >= filter.since && oldest_ <= filter.until &&
         has(filter.group) && has(filter.kind) && has(filter.actor) && has(filter.name);
}

}  // namespace redoubt::history
