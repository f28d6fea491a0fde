#include "sentinel/core/seeder.h"

#include "sentinel/core/sentinel.h"
#include "sentinel/nodes/stock_watch.h"

namespace redoubt::sentinel {

Seeder::Probe::Probe(Seeder& seeder, Seed wanted, Store::Done on_done)
    : seed(std::move(wanted)),
      done(std::move(on_done)),
      channel(seeder.owner_.io(),
              [this, &seeder](const Arrival& arrival) {
                if (std::holds_alternative<Opened>(arrival)) return channel.send(control::Ping{1});
                seeder.create(*this, message_in<control::NodeStatus>(arrival));
              }),
      timeout(seeder.owner_.io(), [this, &seeder] { seeder.create(*this, nullptr); }) {
  channel.dial(Dial::Kind::kNode, seed.primary);
  timeout.after(Seconds(1));
}

void Seeder::plant(Seed seed, Store::Done done) { probes_.emplace_back(*this, std::move(seed), std::move(done)); }

void Seeder::create(Probe& probe, const control::NodeStatus* status) {
  const Seed& seed = probe.seed;
  CreateGroup change{.name = seed.name, .settings = seed.settings};
  if (status != nullptr && status->managed) {
    change.nodes = {{.id = status->node, .run = status->run, .address = seed.primary, .announced = status->announced}};
    change.settings.durability = Durability::kSync;
    if (!seed.replicas.empty()) {
      owner_.io().warn(
          fmt::format("The known-replica lines of {0} are unused, since its primary is a managed node: add "
                      "replicas with POST /api/v1/groups/{0}/nodes",
                      seed.name));
    }
  } else {
    change.stock = seed.login;
    change.nodes = {stock_node(seed.primary)};
    for (const net::Address& replica : std::set(seed.replicas.begin(), seed.replicas.end())) {
      if (replica != seed.primary) change.nodes.push_back(stock_node(replica));
    }
  }
  owner_.propose({.change = std::move(change)}, std::move(probe.done));
  probes_.remove_if([&](const Probe& each) { return &each == &probe; });
}

void Seeder::plant_configured() {
  for (const Seed& seed : owner_.options().seeds) {
    if (!handled_.insert(seed.name).second) continue;
    const std::string marker = "sentinel/seeded/" + seed.name;
    const Store::Done finish = [this, &seed, marker](const control::Outcome& outcome) {
      if (outcome.refusal && outcome.refusal->kind == Refusal::Kind::kUnavailable) {
        handled_.erase(seed.name);
      } else if (outcome.refusal && owner_.find(seed.name) == nullptr) {
        owner_.io().warn(fmt::format("Cannot monitor {}: {}", seed.name, outcome.refusal->reason));
      } else {
        check_against_topology(seed);
        owner_.store().submit(control::WriteKey{.name = marker, .value = "yes"}, Store::Route::kUsual,
                              [](const control::Outcome&) {});
      }
    };
    // This sentinel's state may be old, and the marker may be among what it has missed.
    owner_.store().submit(Barrier{}, Store::Route::kUsual, [this, &seed, marker, finish](const control::Outcome& read) {
      if (read.refusal) return finish(read);
      owner_.store().read_keys({.prefix = marker}, [this, &seed, marker, finish](const control::Keys& keys) {
        if (keys.refusal) return finish({.refusal = keys.refusal});
        if (owner_.store().entries().find(marker) != nullptr) return check_against_topology(seed);
        plant(seed, finish);
      });
    });
  }
}

void Seeder::check_against_topology(const Seed& seed) const {
  const Group* group = owner_.store().topology().groups.find(seed.name);
  if (group == nullptr) {
    return owner_.io().warn(
        fmt::format("{} is in the config file, but was removed: SENTINEL MONITOR brings it back", seed.name));
  }
  GroupSettings configured = seed.settings;
  configured.durability = group->settings.durability;
  configured.detection = group->settings.detection;
  configured.reads = group->settings.reads;
  configured.unknown = group->settings.unknown;
  const Login stored = owner_.options().keyring->reveal(group->stock.value_or(seed.login));
  if (configured == group->settings && stored == seed.login) return;
  owner_.io().warn(fmt::format(
      "The config file's settings for {} differ from the stored ones, which hold: see SENTINEL SET", seed.name));
}

}  // namespace redoubt::sentinel
