#include "tests/sim/actors/nemesis.h"

namespace redoubt::sim {

Nemesis::Nemesis(Fleet& fleet, Administrator& administrator)
    : fleet_(fleet), world_(fleet.world), administrator_(administrator) {
  world_.on_delicate_step = [this](Host& host) {
    // Sentinels take a delicate step with every vote.
    if (!world_.chance(host.index < fleet_.sentinels.size() ? 0.01 : 0.08)) return;
    world_.after(world_.up_to(2 * world_.scenario.latency), [this, &host] { strike(host); });
  };
  keep_striking();
  keep_meddling();
}

void Nemesis::relent() {
  world_.trace("faults stop");
  active_ = false;
  fleet_.network.weather = {};
}

void Nemesis::keep_striking() {
  if (!active_) return;
  world_.after(world_.up_to(2 * world_.scenario.fault_interval), [this] {
    strike(choose_victim());
    keep_striking();
  });
}

void Nemesis::keep_meddling() {
  if (!active_) return;
  administrator_.meddle();
  world_.after(world_.up_to(Millis(world_.scenario.groups > 1 || world_.scenario.reconfigures ? 500 : 1500)),
               [this] { keep_meddling(); });
}

Host& Nemesis::choose_victim() {
  NodeHost* primary = fleet_.primary_of(Fleet::group_name(world_.random.below(world_.scenario.groups)));
  return primary != nullptr && world_.chance(0.35) ? *primary : *fleet_.any_of(fleet_.network.hosts());
}

Micros Nemesis::duration() {
  const std::array<Micros, 3> longest{Millis(20), 2 * world_.scenario.down_after, kLongestFault};
  return world_.up_to(fleet_.any_of(longest));
}

void Nemesis::count(const char* fault, const Host* victim) {
  world_.trace("!! {} {}", fault, victim != nullptr ? victim->address.host : "");
  ++fleet_.oracle.tally[fault];
}

void Nemesis::strike(Host& victim) {
  if (!active_) return;
  const std::uint64_t roll = world_.random.below(100);
  if (roll < 25) return partition(victim);
  if (roll < 33) return split();
  if (roll < 50) return crash(victim, false);
  if (roll < 56) return crash(victim, true);
  if (roll < 60) return crash_many();
  if (roll < 70) return change_weather();
  if (roll < 75) return jump_clock(victim);
  if (roll < 86) {
    count("pause", &victim);
    world_.pause(victim, duration());
  } else if (roll < 96) {
    count("broken_links", &victim);
    fleet_.network.break_links_of(victim);
  } else {
    Host& host = fleet_.any_of(fleet_.sentinels);
    count("stalled_disk", &host);
    host.disk_stalled_until = world_.now() + duration();
  }
}

void Nemesis::crash(Host& host, bool lose_disk) {
  if (!host.process) return;
  // A second sentinel without its disk could leave no majority, and only a forced recovery mends that.
  if (host.index < fleet_.sentinels.size()) {
    const auto has_joined = [](const SentinelHost& each) { return !each.saved.chosen.blank(); };
    lose_disk = lose_disk && !world_.scenario.reconfigures && fleet_.voters_are_settled() &&
                std::ranges::all_of(fleet_.sentinels, has_joined);
  }
  host.powered = world_.chance(0.6);
  count(lose_disk ? "lost_disk" : host.powered ? "crash" : "power_cut", &host);
  world_.stop(host);
  if (lose_disk) host.wipe_disk();
  world_.after(duration(), [this, &host] { world_.start(host); });
}

void Nemesis::crash_many() {
  if (world_.chance(0.4)) {
    for (Host& host : fleet_.sentinels) crash(host, false);
  } else {
    for (Host* host : fleet_.hosts_of(world_.random.below(world_.scenario.groups))) crash(*host, false);
  }
}

void Nemesis::partition(const Host& victim) {
  enum class From { kAll, kSentinels, kNodes, kSome };
  const auto from = static_cast<From>(world_.random.below(4));
  const bool outward = world_.chance(0.7);
  const bool inward = !outward || world_.chance(0.6);
  const Micros length = duration();
  count(outward && inward ? "partition" : "one_way_partition", &victim);
  for (const Host* other : fleet_.network.hosts()) {
    const bool is_sentinel = other->index < fleet_.sentinels.size();
    if (from == (is_sentinel ? From::kNodes : From::kSentinels) || (from == From::kSome && world_.chance(0.5)))
      continue;
    world_.trace("   from {} for {} ms: out {}, in {}", other->address.host, length.count() / 1000, outward, inward);
    if (outward) fleet_.network.cut(victim, *other, length);
    if (inward) fleet_.network.cut(*other, victim, length);
  }
}

void Nemesis::split() {
  const std::uint64_t sides = world_.random();
  const Micros length = duration();
  count("split");
  for (const Host* from : fleet_.network.hosts()) {
    for (const Host* to : fleet_.network.hosts()) {
      if (((sides >> from->index ^ sides >> to->index) & 1) != 0) fleet_.network.cut(*from, *to, length);
    }
  }
}

void Nemesis::change_weather() {
  const std::array odds{0.0, 0.02, 0.2};
  count("bad_weather");
  fleet_.network.weather = {fleet_.any_of(odds) / 2, fleet_.any_of(odds), fleet_.any_of(odds)};
  world_.after(duration(), [this] { fleet_.network.weather = {}; });
}

// The monotonic clock can only leap forward; the wall clock goes anywhere.
void Nemesis::jump_clock(Host& host) {
  count("clock_jump", &host);
  host.clock_lead += world_.up_to(Seconds(10));
  host.wall_skew = std::chrono::duration_cast<Millis>(world_.up_to(Seconds(7200)) - Seconds(3600));
}

}  // namespace redoubt::sim
