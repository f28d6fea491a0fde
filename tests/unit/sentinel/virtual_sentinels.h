// Whole sentinels on a virtual clock, network and disk, with no nodes. Sentinel i listens on port i.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <deque>

#include "sentinel/core/sentinel.h"

namespace redoubt::sentinel {

class VirtualSentinels {
 public:
  enum class KeyDisk { kSound, kHung, kFull, kForgetful };

  struct Machine {
    SentinelId id;
    Saved disk;
    std::deque<Persist> unsynced;
    std::optional<PersistKeys> unsynced_keys;
    KeyDisk key_disk = KeyDisk::kSound;
    std::unique_ptr<Io> io;
    std::unique_ptr<Sentinel> sentinel;  // Null while it is down.
    std::map<LinkId, std::pair<std::size_t, LinkId>> links;
    std::uint64_t life = 0;
    bool cut_off = false;
  };

  // May change a message on its way. False if it is lost.
  using Tamper = std::function<bool(std::size_t from, std::size_t to, PeerMessage&)>;

  VirtualSentinels(std::size_t count, std::uint64_t seed) : random(seed), machines(count) {
    for (std::size_t i = 0; i < count; ++i) wipe(i);
    for (std::size_t i = 0; i < count; ++i) start(i);
  }

  void wipe(std::size_t i) {
    machines[i].id = {std::to_string(random())};
    machines[i].disk = {};
  }

  void start(std::size_t i) {
    Options options{.id = machines[i].id, .run = {std::to_string(random())}};
    for (std::size_t peer = 0; peer < machines.size(); ++peer) options.peers.push_back(address_of(peer));
    machines[i].io = std::make_unique<Io>(Now{now, {}}, random());
    machines[i].sentinel = std::make_unique<Sentinel>(*machines[i].io, options, machines[i].disk);
    machines[i].sentinel->on_state = [this, i](const State&) { on_state(machines[i].sentinel->store().state()); };
    machines[i].sentinel->on_key = [this](const control::Entry& entry) { on_key(entry); };
    step(i, [] {});
  }

  // Some of the writes that were under way reach the disk.
  void crash(std::size_t i) {
    Machine& machine = machines[i];
    for (std::size_t kept = random.below(machine.unsynced.size() + 1); kept > 0; --kept) write_one(machine);
    machine.unsynced.clear();
    if (machine.unsynced_keys) write_keys(machine, random.below(machine.unsynced_keys->records->size() + 1));
    while (!machine.links.empty()) perform(i, Close{machine.links.begin()->first});
    machine.sentinel.reset();
    ++machine.life;
  }

  void step(std::size_t i, const std::function<void()>& input) {
    Io& io = *machines[i].io;
    io.advance({now, {}});
    input();
    for (const Effect& effect : io.take_effects()) std::visit([&](const auto& each) { perform(i, each); }, effect);
  }

  bool run_until(const std::function<bool()>& done, Millis limit) {
    for (const Instant end = now + limit; !done();) {
      Instant next = events_.empty() ? end : std::min(end, events_.begin()->first);
      for (const Machine& machine : machines) {
        if (machine.sentinel) next = std::min(next, *machine.io->next_alarm());
      }
      now = std::max(now, next);
      if (now == end) return false;
      if (!events_.empty() && events_.begin()->first <= now) events_.extract(events_.begin()).mapped()();
      for (std::size_t i = 0; i < machines.size(); ++i) {
        if (machines[i].sentinel && machines[i].io->next_alarm() <= now) step(i, [&] { machines[i].io->ring(); });
      }
    }
    return true;
  }

  void run_for(Millis length) {
    run_until([] { return false; }, length);
  }

  Store& store(std::size_t i) { return machines[i].sentinel->store(); }

  static net::Address address_of(std::size_t i) { return {"sentinel", static_cast<std::uint16_t>(i)}; }

  Random random;
  Instant now;
  std::vector<Machine> machines;
  double loss = 0;  // The share of messages that are lost, and the share that are repeated.
  std::function<void(const State&)> on_state = [](const State&) {};
  std::function<void(const control::Entry&)> on_key = [](const control::Entry&) {};
  Tamper tamper;

 private:
  void later(std::size_t i, std::function<void()> input) {
    const Micros delay(random.below(random.below(20) == 0 ? 50'000 : 2'000));
    events_.emplace(now + delay, [this, i, life = machines[i].life, input = std::move(input)] {
      if (machines[i].sentinel && machines[i].life == life) step(i, input);
    });
  }

  void deliver(std::size_t i, LinkId link, const Arrival& arrival) {
    later(i, [this, i, link, arrival] { machines[i].io->deliver(link, arrival); });
  }

  static std::uint64_t write_one(Machine& machine) {
    const Persist written = machine.unsynced.front();
    machine.unsynced.pop_front();
    machine.disk.replay(*written.record).take();
    return written.sequence;
  }

  static void write_keys(Machine& machine, std::size_t count) {
    const PersistKeys batch = *std::exchange(machine.unsynced_keys, std::nullopt);
    if (machine.key_disk != KeyDisk::kSound) return;
    for (std::size_t i = 0; i < count; ++i) machine.disk.keys.replay((*batch.records)[i]).take();
  }

  void sync_keys(std::size_t i) {
    Machine& machine = machines[i];
    if (machine.key_disk == KeyDisk::kHung) return later(i, [this, i] { sync_keys(i); });
    write_keys(machine, machine.unsynced_keys->records->size());
    machine.io->keys_synced(machine.key_disk == KeyDisk::kFull ? Status(error("the disk is full")) : Status());
  }

  void perform(std::size_t i, const PersistKeys& batch) {
    machines[i].unsynced_keys = batch;
    later(i, [this, i] { sync_keys(i); });
  }

  void perform(std::size_t i, const Dial& dial) {
    const std::size_t to = dial.address.port;
    if (dial.kind != Dial::Kind::kPeer || !machines[to].sentinel || machines[to].cut_off || machines[i].cut_off) {
      return deliver(i, dial.link, net::Disconnect{net::Disconnect::Cause::kRefused, "refused"});
    }
    const LinkId far = machines[to].io->new_link();
    machines[i].links[dial.link] = {to, far};
    machines[to].links[far] = {i, dial.link};
    later(to,
          [this, to, far, dialler = machines[i].sentinel->identity()] { machines[to].sentinel->accept(far, dialler); });
    deliver(i, dial.link, Opened{machines[to].sentinel->identity(), dial.address});
  }

  void perform(std::size_t i, const Close& close) {
    const auto ends = machines[i].links.extract(close.link);
    if (!ends) return;
    const auto [to, far] = ends.mapped();
    machines[to].links.erase(far);
    deliver(to, far, net::Disconnect{net::Disconnect::Cause::kClosed, "closed"});
  }

  void perform(std::size_t i, const Send& send) {
    const auto ends = machines[i].links.find(send.link);
    if (ends == machines[i].links.end()) return;
    const auto [to, far] = ends->second;
    if (machines[i].cut_off || machines[to].cut_off || random.fraction() < loss) return;
    PeerPtr message = std::get<PeerPtr>(send.payload);
    if (tamper) {
      PeerMessage changed = *message;
      if (!tamper(i, to, changed)) return;
      message = std::make_shared<const PeerMessage>(std::move(changed));
    }
    deliver(to, far, message);
    if (random.fraction() < loss) deliver(to, far, message);
  }

  void perform(std::size_t i, const Persist& persist) {
    machines[i].unsynced.push_back(persist);
    later(i, [this, i] { machines[i].io->synced(write_one(machines[i])); });
  }

  template <typename Other>
  void perform(std::size_t, const Other&) {}

  std::multimap<Instant, std::function<void()>> events_;
};

// REDOUBT_SEEDS asks for a longer run.
inline void for_each_seed(const std::function<void(std::uint64_t)>& test) {
  const char* asked = std::getenv("REDOUBT_SEEDS");
  for (int seed = 1; seed <= (asked != nullptr ? std::atoi(asked) : 8) && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    test(static_cast<std::uint64_t>(seed));
  }
}

}  // namespace redoubt::sentinel
