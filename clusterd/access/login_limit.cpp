#include "clusterd/access/login_limit.h"

namespace redoubt::clusterd {

namespace {

constexpr std::size_t kMostHosts = 10'000;

}  // namespace

bool LoginLimit::allows(const std::string& host, const std::string& token_hash, Instant now) const {
  const auto found = failures_.find(host);
  return found == failures_.end() || found->second.count < kFailures || now - found->second.since >= kWindow ||
         proven_.contains({host, token_hash});
}

void LoginLimit::note_failure(const std::string& host, Instant now) {
  if (failures_.size() >= kMostHosts && !failures_.contains(host)) {
    std::erase_if(failures_, [&](const auto& entry) { return now - entry.second.since >= kWindow; });
    if (failures_.size() >= kMostHosts) failures_.erase(failures_.begin());
  }
  Failures& failures = failures_.try_emplace(host, Failures{now}).first->second;
  if (now - failures.since >= kWindow) failures = {now};
  ++failures.count;
}

void LoginLimit::note_success(const std::string& host, const std::string& token_hash) {
  if (proven_.size() >= kMostHosts) proven_.erase(proven_.begin());
  proven_.emplace(host, token_hash);
}

}  // namespace redoubt::clusterd
