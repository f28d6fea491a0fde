#include "tests/sim/actors/nemesis.h"

#include <algorithm>

#include "tests/sim/checks/health.h"

namespace redoubt::sim {

Nemesis::Nemesis(Fleet& fleet, Oracle& oracle, Operator& person)
    : fleet_(fleet), world_(fleet.world), oracle_(oracle), operator_(person) {
  // Faults at random times would seldom hit these steps.
  const auto maybe_strike = [this](Host& host, double odds, Micros within) {
    if (active_ && world_.chance(odds)) world_.after(world_.up_to(within), [this, &host] { strike(host); });
  };
  for (Host* host : fleet.hosts) {
    host->disk.on_sync = [=] { maybe_strike(*host, 0.004, 2 * host->disk.longest_sync); };
  }
  for (NodeHost& host : fleet.nodes) {
    host.wired.connect([=, this, &host](server::Node& node) {
      node.membership.on_view([=, this, &host](const auto&) { maybe_strike(host, 0.02, 4 * fleet_.scenario.latency); });
      node.databases.context().keys_leaving.connect([=, &host](server::Db& db, const server::SlotMask*) {
        if (db.index() == 0) maybe_strike(host, 0.06, Millis(30));
      });
      if (fleet_.proxies.empty()) return;
      // While a write's reply is held, or on its way.
      node.databases.context().key_changed.connect([=, this, &host, &node](server::Db&, const server::Key&) {
        if (!active_ || !node.membership.role().is_primary()) return;
        maybe_strike(host, 0.002, 3 * fleet_.scenario.latency);
        if (!world_.chance(0.008)) return;
        world_.after(world_.up_to(3 * fleet_.scenario.latency),
                     [this] { strike_proxy(world_.any_of(fleet_.proxies)); });
      });
    });
  }
}

void Nemesis::start() {
  active_ = true;
  for (Host* host : fleet_.hosts) set_drift(*host);
  keep_striking();
  keep_meddling();
  if (!fleet_.proxies.empty()) keep_striking_proxies();
  if (fleet_.scenario.spares > 0) world_.after(world_.up_to(fleet_.scenario.storm), [this] { lose_for_good(); });
  if (fleet_.scenario.loses_topology)
    world_.after(world_.up_to(fleet_.scenario.storm / 2), [this] { lose_topology(); });
}

void Nemesis::relent() {
  world_.trace("faults stop");
  active_ = false;
  fleet_.network.loss = 0;
}

void Nemesis::keep_striking() {
  if (!active_) return;
  world_.after(world_.up_to(2 * fleet_.scenario.fault_interval), [this] {
    strike(choose_victim());
    keep_striking();
  });
}

void Nemesis::keep_striking_proxies() {
  if (!active_) return;
  world_.after(world_.up_to(4 * fleet_.scenario.fault_interval), [this] {
    strike_proxy(world_.any_of(fleet_.proxies));
    keep_striking_proxies();
  });
}

void Nemesis::strike_proxy(ProxyHost& host) {
  if (!active_) return;
  const std::uint64_t roll = world_.random.below(100);
  const NodeHost* primary = any_primary();
  if (roll < 50) {
    break_links(host);
  } else if (roll < 60) {
    partition(host);
  } else if (roll < 84 && primary != nullptr) {
    count("proxy_cut_from_primary", &host);
    // Seldom for so long that the proxy gives the link up while the node still has it.
    const Micros length = world_.chance(0.1) ? Seconds(3) + world_.up_to(Seconds(3)) : duration();
    if (world_.chance(0.6)) fleet_.network.cut(host, *primary, length);
    if (world_.chance(0.8)) fleet_.network.cut(*primary, host, length);
    if (world_.chance(0.3)) break_links(host);
  } else if (roll < 94) {
    count("pause", &host);
    host.pause(duration());
  } else if (roll < 97) {
    count("clean_stop", &host);
    host.terminate();
  } else {
    crash(host, any_end());
  }
}

// A proxy keeps its clients' connections, so that each one that ends is the proxy's doing.
void Nemesis::break_links(Host& victim) {
  count("broken_links", &victim);
  const bool is_proxy = std::ranges::count(fleet_.proxies, victim.name, &Host::name) > 0;
  fleet_.network.reset_sockets_of(victim, 0.7, is_proxy ? &fleet_.outside : nullptr);
}

void Nemesis::keep_meddling() {
  if (!active_) return;
  operator_.meddle();
  const Scenario& scenario = fleet_.scenario;
  const bool is_busy =
      scenario.clustered || scenario.reconfigures || scenario.retunes || scenario.reckless || scenario.spares > 0;
  world_.after(world_.up_to(Millis(is_busy ? 500 : 1500)), [this] { keep_meddling(); });
}

NodeHost* Nemesis::any_primary() {
  return oracle_.watch.primary_of(oracle_.watch.owner_of(world_.random.below(kKeys)));
}

Host& Nemesis::choose_victim() {
  NodeHost* primary = any_primary();
  if (primary != nullptr && world_.chance(0.3)) return *primary;
  return world_.chance(0.4) ? world_.any_of(fleet_.nodes) : *world_.any_of(fleet_.hosts);
}

Micros Nemesis::duration() {
  return world_.up_to(world_.any_of(std::array<Micros, 3>{Millis(20), 2 * fleet_.scenario.down_after, kLongestFault}));
}

void Nemesis::count(const char* fault, const Host* victim) {
  world_.trace("!! {} {}", fault, victim != nullptr ? victim->name : "");
  ++oracle_.tally[fault];
}

NodeHost* Nemesis::as_node(const Host& host) {
  const auto found = std::ranges::find(fleet_.nodes, host.name, &Host::name);
  return found == fleet_.nodes.end() ? nullptr : &*found;
}

void Nemesis::strike(Host& victim) {
  if (!active_) return;
  if (fleet_.scenario.bad_disks && world_.chance(0.3)) return spoil_disk(victim);
  NodeHost* const node = as_node(victim);
  const std::uint64_t roll = world_.random.below(124);
  if (roll < 20) return partition(victim);
  if (roll < 26) return split();
  if (roll < 50) return void(crash(victim, any_end()));
  if (roll < 60) return crash_many();
  if (roll < 64) return jump_clock(victim);
  if (roll < 69) {
    count("lost_packets");
    fleet_.network.loss = world_.chance(0.5) ? 0.01 : 0.1;
    world_.after(duration(), [this] { fleet_.network.loss = 0; });
  } else if (roll < 78) {
    count("pause", &victim);
    victim.pause(duration());
  } else if (roll < 84 && node != nullptr) {
    count("clean_stop", &victim);
    node->terminate();
  } else if (roll < 89 && node != nullptr) {
    count("failed_command", &victim);
    node->fails_next_replayed_write = true;
  } else if (roll < 100) {
    break_links(victim);
  } else if (roll < 107) {
    suspend(victim);
  } else if (roll < 112) {
    cut_from_replicas();
  } else if (roll < 118) {
    hamper_replica();
  } else {
    lose_host(node != nullptr ? *node : world_.any_of(fleet_.nodes));
  }
}

Nemesis::End Nemesis::any_end() { return world_.chance(0.5) ? End::kKill : End::kPowerCut; }

bool Nemesis::crash(Host& host, End end) {
  if (!host.is_running()) return false;
  count(end == End::kKill ? "crash" : "power_cut", &host);
  end == End::kKill ? host.kill() : host.cut_power();
  if (as_node(host) != nullptr && world_.chance(0.5)) old_directories_[host.name] = host.disk.image();
  world_.after(duration(), [&host] { host.start(); });
  return true;
}

void Nemesis::crash_many() {
  const End end = any_end();
  if (world_.chance(0.25)) {
    for (Host& host : fleet_.sentinels) crash(host, end);
  } else {
    for (Host* host : fleet_.hosts_of(world_.random.below(fleet_.scenario.groups))) crash(*host, end);
  }
}

void Nemesis::spoil_disk(Host& host) {
  const std::uint64_t roll = world_.random.below(100);
  if (roll < 60) {
    count(roll < 25 ? "hung_disk" : roll < 48 ? "full_disk" : "failing_disk", &host);
    (roll < 25   ? host.disk.hung_until
     : roll < 48 ? host.disk.full_until
                 : host.disk.failing_until) = world_.now() + duration();
  } else if (NodeHost* node = as_node(host)) {
    swap_directory(*node);
  } else {
    // A second sentinel without its disk could leave no majority, which is lose_topology()'s business.
    const auto has_joined = [](const SentinelHost& each) { return each.has_saved_topology(); };
    const bool is_safe = !fleet_.scenario.reconfigures && !fleet_.scenario.loses_topology &&
                         voters_are_settled(fleet_, oracle_.watch) && std::ranges::all_of(fleet_.sentinels, has_joined);
    if (!is_safe || !crash(host, any_end())) return;
    count("lost_disk", &host);
    host.disk.restore({});
  }
}

void Nemesis::swap_directory(NodeHost& host) {
  const auto old = old_directories_.find(host.name);
  const std::optional<VirtualDisk::Image> earlier =
      old != old_directories_.end() ? std::optional(old->second) : std::nullopt;
  if (!crash(host, any_end())) return;
  const NodeHost& other = world_.any_of(fleet_.nodes);
  if (earlier && world_.chance(0.6)) {
    count("old_directory", &host);
    host.disk.restore(*earlier);
  } else if (!fleet_.scenario.clustered && Fleet::group_of(other) != Fleet::group_of(host)) {
    count("foreign_files", &host);
    const auto is_data = [](const auto& file) {
      return file.first.starts_with("appendonlydir") || file.first == "dump.rdb";
    };
    VirtualDisk::Image mixed = host.disk.image();
    std::erase_if(mixed, is_data);
    std::ranges::copy_if(other.disk.image(), std::inserter(mixed, mixed.end()), is_data);
    host.disk.restore(mixed);
  } else {
    count("lost_disk", &host);
    host.disk.restore({});
  }
}

void Nemesis::lose_topology() {
  std::vector<VirtualDisk::Image> copies;
  for (const SentinelHost& host : fleet_.sentinels) copies.push_back(host.disk.image());
  world_.after(world_.up_to(fleet_.scenario.storm / 2), [this, copies] {
    const bool goes_back = world_.chance(0.5);
    count(goes_back ? "old_topology" : "lost_majority");
    oracle_.watch.expect_fork();
    for (std::size_t index = goes_back ? 0 : 1; index < copies.size(); ++index) {
      SentinelHost& host = fleet_.sentinels[index];
      crash(host, End::kKill);
      host.disk.restore(goes_back ? copies[index] : VirtualDisk::Image());
    }
  });
}

void Nemesis::partition(const Host& victim) {
  enum class From { kAll, kSentinels, kNodes, kSome };
  const auto from = static_cast<From>(world_.random.below(4));
  const bool outward = world_.chance(0.7);
  const bool inward = !outward || world_.chance(0.6);
  const Micros length = duration();
  count(outward && inward ? "partition" : "one_way_partition", &victim);
  for (const Host* other : fleet_.hosts) {
    const bool is_spared = from == (as_node(*other) != nullptr ? From::kSentinels : From::kNodes);
    if (is_spared || (from == From::kSome && world_.chance(0.5))) continue;
    world_.trace("   from {} for {} ms: out {}, in {}", other->name, length.count() / 1000, outward, inward);
    if (outward) fleet_.network.cut(victim, *other, length);
    if (inward) fleet_.network.cut(*other, victim, length);
  }
}

void Nemesis::split() {
  const Micros length = duration();
  std::array<std::vector<const Host*>, 2> sides;
  for (const Host* host : fleet_.hosts) world_.any_of(sides).push_back(host);
  count("split");
  for (const Host* one : sides[0]) {
    world_.trace("   {} is on the one side for {} ms", one->name, length.count() / 1000);
    for (const Host* other : sides[1]) {
      fleet_.network.cut(*one, *other, length);
      fleet_.network.cut(*other, *one, length);
    }
  }
}

// It may wake before its links do, and then hears from clients before it hears what it has missed.
void Nemesis::suspend(Host& host) {
  count("suspend", &host);
  const Micros length = duration();
  host.suspend(length);
  if (world_.chance(0.3)) return;
  for (const Host* other : fleet_.hosts) fleet_.network.cut(*other, host, length);
}

void Nemesis::cut_from_replicas() {
  const NodeHost* primary = any_primary();
  if (primary == nullptr) return;
  count("cut_from_replicas", primary);
  const Micros length = duration();
  for (const NodeHost& other : fleet_.nodes) {
    if (Fleet::group_of(other) != Fleet::group_of(*primary)) continue;
    fleet_.network.cut(*primary, other, length);
    fleet_.network.cut(other, *primary, length);
  }
}

void Nemesis::hamper_replica() {
  NodeHost& host = world_.any_of(fleet_.nodes);
  if (!host.is_up() || !host.node().membership.role().is_replica()) return;
  const Micros length = world_.up_to(kLongestFault);
  if (world_.chance(0.5)) {
    count("slow_replica", &host);
    const Micros period = Millis(10) + world_.up_to(Millis(200));
    host.throttle(period * 4 / 5, period, length);
  } else {
    count("lossy_replica", &host);
    host.loss = world_.chance(0.5) ? 0.05 : 0.3;
    world_.after(length, [&host] { host.loss = 0; });
  }
}

// As if the node shared its computer with a sentinel.
void Nemesis::lose_host(NodeHost& node) {
  if (!crash(node, End::kPowerCut)) return;
  count("lost_host", &node);
  crash(world_.any_of(fleet_.sentinels), End::kPowerCut);
}

void Nemesis::lose_for_good() {
  NodeHost& host = *world_.any_of(fleet_.hosts_of(world_.random.below(fleet_.scenario.groups)));
  if (!active_ || !host.is_up()) return;
  count("lost_for_good", &host);
  host.is_gone = true;
  host.cut_power();
}

// The extremes are the likeliest to break something.
void Nemesis::set_drift(Host& host) {
  const int any = static_cast<int>(world_.random.below(2 * most_drift + 1)) - most_drift;
  host.clock.set_speed(1000 + world_.any_of(std::array{-most_drift, any, most_drift}));
}

// The wall clock goes anywhere. The monotonic one can only leap forward, and leases assume that a node's does not.
void Nemesis::jump_clock(Host& host) {
  count("clock_jump", &host);
  set_drift(host);
  if (!fleet_.scenario.may_lease() || as_node(host) == nullptr) host.clock.leap(world_.up_to(Seconds(10)));
  host.clock.wall_skew = std::chrono::duration_cast<Millis>(world_.up_to(Seconds(7200)) - Seconds(3600));
}

}  // namespace redoubt::sim
