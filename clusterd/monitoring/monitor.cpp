#include "clusterd/monitoring/monitor.h"

#include <algorithm>

#include "clusterd/fleet/fleet.h"
#include "clusterd/fleet/node_links.h"

namespace redoubt::clusterd {

namespace {

constexpr Millis kTick{100};
constexpr Millis kShortestInterval{1000};
constexpr Millis kIntervalPerGroup{10};
constexpr Seconds kWatchTime{10};
constexpr std::size_t kMostWatched = 100;

}  // namespace

Monitor::Monitor(net::EventLoop& loop, const Fleet& fleet, NodeLinks& links)
    : fleet_(fleet), links_(links), timer_(loop) {
  timer_.every(kTick, [this] { tick(); });
}

Millis Monitor::interval() const {
  return std::max(kShortestInterval, kIntervalPerGroup * std::ssize(fleet_.topology().groups) / kTick * kTick);
}

void Monitor::watch(const std::string& group) {
  if (watched_.size() < kMostWatched || watched_.contains(group)) watched_[group] = fleet_.clock().now() + kWatchTime;
}

void Monitor::tick() {
  const auto turns = static_cast<std::size_t>(interval() / kTick);
  if (++ticks_ % turns == 0) forget_departed();
  std::erase_if(watched_, [now = fleet_.clock().now()](const auto& entry) { return entry.second <= now; });
  for (const topology::Group& group : fleet_.topology().groups) {
    const std::size_t period = watched_.contains(group.name) ? std::size_t{kShortestInterval / kTick} : turns;
    if (std::hash<std::string>()(group.name) % period == ticks_ % period) read(group);
  }
}

void Monitor::read(const topology::Group& group) {
  // A round is recorded when its last answer is in. A node that hangs sits out the rounds after it.
  struct Round {
    UnixMillis at;
    Instant began;
    std::map<topology::NodeId, NodeStats> answers;
    std::size_t left = 0;
  };
  const auto round = std::make_shared<Round>(Round{fleet_.clock().wall(), fleet_.clock().now()});
  const auto record = [this, round, name = group.name] {
    const topology::Group* now = fleet_.topology().groups.find(name);
    if (now == nullptr) return;
    const auto primary = round->answers.find(now->primary.node);
    for (const topology::Node& node : now->nodes) {
      NodeHistory& history = histories_[node.id];
      if (history.latest && history.latest->at > round->at) continue;
      const auto answer = round->answers.find(node.id);
      const std::optional<NodeStats> figures = answer == round->answers.end() ? history.latest : answer->second;
      if (primary != round->answers.end() && figures) {
        history.lag_bytes = std::max<std::int64_t>(0, primary->second.offset - figures->offset);
      }
      if (answer != round->answers.end()) history.add(answer->second, round->at);
    }
  };
  for (const topology::Node& node : group.nodes) {
    const control::ObservedNode* seen = fleet_.observed(node.id);
    if ((seen != nullptr && !seen->reachable && !fleet_.stale()) || !awaited_.insert(node.id).second) continue;
    ++round->left;
    links_.send(node.address, {"INFO"}, [this, round, record, id = node.id](const Result<resp::Value>& info) {
      awaited_.erase(id);
      if (info) {
        NodeStats& figures = round->answers[id] = parse_info(info->text);
        figures.at = fleet_.clock().wall();
        figures.round_trip = fleet_.clock().now() - round->began;
      }
      if (--round->left == 0) record();
    });
  }
}

void Monitor::forget_departed() {
  Histories kept;
  for (const topology::Group& group : fleet_.topology().groups) {
    for (const topology::Node& node : group.nodes) kept.insert(histories_.extract(node.id));
  }
  histories_ = std::move(kept);
}

}  // namespace redoubt::clusterd
