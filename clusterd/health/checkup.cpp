#include "clusterd/health/checkup.h"

#include <algorithm>
#include <utility>

namespace redoubt::clusterd {

namespace {

// Both times round down to nothing in a small fleet, where a pass is as cheap as the request.
constexpr Micros kRestPerGroup{40};
constexpr Micros kFreshPerGroup{200};
constexpr Millis kLongestFresh{1000};

void add_to_totals(FleetTotals& totals, const GroupReport& report) {
  totals.healthy_groups += report.state == GroupState::kHealthy ? 1 : 0;
  totals.standalone_groups += report.group.cluster.empty() ? 1 : 0;
  totals.nodes += report.nodes.size();
  totals.nodes_up += static_cast<std::size_t>(std::ranges::count_if(report.nodes, &NodeReport::is_up));
  totals.ops_per_second += report.ops_per_second();
  if (const NodeHistory* history = report.primary().history) {
    totals.keys += history->latest->keys;
    totals.used_memory += history->latest->used_memory;
  }
}

Checkup check_up(const FleetState& state, UnixMillis now) {
  Checkup checkup;
  checkup.findings = diagnose(
      state, now,
      [&](const GroupReport& report) {
        add_to_totals(checkup.totals, report);
        checkup.states.push_back(report.state);
      },
      [&](HostMap map) { checkup.map = std::move(map); });
  checkup.summary = summarize(state, checkup.findings);
  return checkup;
}

}  // namespace

Checkups::Checkups(net::Scheduler& loop, std::function<FleetState()> state)
    : loop_(loop), state_(std::move(state)), timer_(loop) {}

void Checkups::read(Reader reader) {
  const Instant now = loop_.now();
  if (latest_ && now < fresh_until_) return reader(*latest_);
  waiting_.push_back(std::move(reader));
  if (timer_.pending()) return;
  if (now >= rest_until_) return examine();
  timer_.after(std::chrono::ceil<Millis>(rest_until_ - now), [this] { examine(); });
}

void Checkups::examine() {
  const FleetState state = state_();
  const auto for_all_groups = [&](Micros each) {
    return std::chrono::floor<Millis>(each * std::ssize(state.topology.groups));
  };
  latest_ = check_up(state, loop_.wall());
  rest_until_ = loop_.now() + for_all_groups(kRestPerGroup);
  fresh_until_ = loop_.now() + std::min(kLongestFresh, for_all_groups(kFreshPerGroup));
  for (const Reader& reader : std::exchange(waiting_, {})) reader(*latest_);
}

}  // namespace redoubt::clusterd
