#include "tests/sim/checks/oracle.h"

#include <algorithm>

#include "common/resp/value.h"

namespace redoubt::sim {
namespace {

topology::Version version_on_disk(const NodeHost& host) {
  const Result<control::Message> saved = control::decode(host.disk.image()["redoubt-view.json"].bytes);
  return saved ? std::get<control::ViewUpdate>(*saved).view.version : topology::Version();
}

// Clients send ROLE ahead of each read, and its reply is never held. So a read that leaves with it was not held either.
bool answers_role_and_read(std::string_view bytes) {
  if (!bytes.starts_with("*3\r\n$6\r\nmaster")) return false;
  ByteBuffer replies;
  replies.append(bytes);
  std::ignore = resp::take_value(replies);
  return replies.view().starts_with('$');
}

}  // namespace

Oracle::Oracle(Fleet& fleet) : watch(fleet, tally), fleet_(fleet), world_(fleet.world) {
  watch.happened.connect(std::bind_front(&Oracle::on_event, this));
  watch.changed.connect(std::bind_front(&Oracle::on_topology, this));
  fleet.network.sending.connect(
      [this](const Computer& from, const net::Address& to, std::string& bytes) { on_send(from, to, bytes); });
  for (NodeHost& host : fleet.nodes) host.wired.connect([this, &host](server::Node& node) { watch_node(host, node); });
}

void Oracle::watch_node(NodeHost& host, server::Node& node) {
  note_snapshot(host);
  const auto before = std::make_shared<std::array<std::string, kKeys>>();
  node.databases.context().key_changed.connect([this, &host](server::Db&, const server::Key& changed) {
    for (std::size_t key = 0; key < kKeys; ++key) {
      if (changed.name == key_name(key)) note_holdings(host, key, true);
    }
  });
  node.databases.context().keys_leaving.connect([&host, before](server::Db& db, const server::SlotMask*) {
    for (std::size_t key = 0; key < kKeys && db.index() == 0; ++key) (*before)[key] = host.value_of(key_name(key));
  });
  node.databases.context().keys_replaced.connect([this, &host, &node, before](server::Db& db) {
    if (db.index() != 0) return;
    const bool is_copy = !node.persistence.loading();
    if (is_copy) ++tally["full_copy"];
    check_in_sync_nodes();
    for (std::size_t key = 0; key < kKeys; ++key) {
      note_holdings(host, key, false);
      if (!is_copy) continue;
      // A spare that is emptied must leave its writes with the group.
      const NodeHost* primary = watch.primary_of(watch.owner_of(key));
      const bool is_spare =
          fleet_.scenario.spares > 0 && node.membership.role().kind == control::NodeRole::kNone && primary != nullptr;
      if (is_spare && !(*before)[key].empty()) ++tally["stale_copy_discarded"];
      if (is_spare && world_.now() < discard_in_flight_until_[&host]) continue;
      check_discarded(host, key, (*before)[key],
                      is_spare ? safe_[key] + std::string(primary->value_of(key_name(key)))
                               : std::string(host.value_of(key_name(key))));
    }
  });
  node.membership.on_view([this, needed = std::size_t{0}](const topology::NodeView& view) mutable {
    const std::size_t before =
        std::exchange(needed, view.group && view.group->is_sync() ? view.group->min_in_sync() : 1);
    if (before != 0 && needed > before) holders_raised_ = history_.next_moment();
  });
  // Rule 10.
  node.membership.on_view([this, &host, seen = version_on_disk(host)](const topology::NodeView& view) mutable {
    if (std::exchange(seen, view.version) > view.version) world_.fail(host.name + " went back to an older topology");
  });
}

std::optional<Oracle::Answer> Oracle::circumstances_of(const NodeHost& host) const {
  const topology::NodeView* view = host.node().membership.view();
  if (view == nullptr || !view->group) return std::nullopt;
  const Group& group = *view->group;
  // Unless the operator may be changing it, the node is not trusted to know it.
  const Group* agreed = fleet_.scenario.reconfigures ? nullptr : watch.topology().groups.find(group.name);
  const std::size_t min_in_sync = (agreed != nullptr ? *agreed : group).min_in_sync();
  return Answer{{topology::group_id(view->fleet, group), group.epoch}, group.is_sync(), min_in_sync, world_.now()};
}

void Oracle::on_send(const Computer& from, const net::Address& to, std::string_view bytes) {
  if (to.host != fleet_.outside.name) return;
  const auto host = std::ranges::find(fleet_.nodes, from.name, &Host::name);
  const std::optional<Answer> answer = host != fleet_.nodes.end() ? circumstances_of(*host) : std::nullopt;
  if (!answer) return;
  answers_[to.port] = *answer;
  const Group& group = *host->node().membership.view()->group;
  if (group.is_sync() && group.in_sync.size() > 1 && answers_role_and_read(bytes)) on_unheld_read(*host, group);
}

void Oracle::on_unheld_read(const NodeHost& host, const Group& group) {
  if (group.settings.reads != topology::Reads::kLeased) return void(++tally["unleased_read_at_once"]);
  ++tally["leased_read"];
  const Group* agreed = watch.topology().groups.find(group.name);
  if (agreed != nullptr && agreed->epoch > group.epoch) {
    world_.trace("{} is deposed, and answers a read on its lease", host.name);
    ++tally["leased_read_when_deposed"];
  } else {
    last_leased_read_[group.name] = world_.now();
  }
}

void Oracle::on_return(std::size_t key, const std::string& written, Moment called, std::string list,
                       const net::Address& client) {
  check_return(key, written, called, std::move(list), answers_[client.port]);
}

void Oracle::on_proxied_return(std::size_t key, const std::string& written, Moment called, std::string list,
                               Answer answer) {
  // The holders are counted only if the settings and the key's owner are still those under which it ran.
  const Group* owner = watch.owner_of(key);
  answer.sync &= !fleet_.scenario.reconfigures && owner != nullptr && watch.id_of(*owner) == answer.answered_in.group;
  answer.sent = world_.now();
  check_return(key, written, called, std::move(list), answer);
}

void Oracle::check_return(std::size_t key, const std::string& written, Moment called, std::string list,
                          const Answer& answer) {
  ++tally["replies_checked"];
  world_.trace("key {} in epoch {}: wrote {}, saw {} ending in {}", key, number(answer.answered_in.epoch), written,
               list.size() / kTokenBytes, list.substr(list.size() - std::min(list.size(), 2 * kTokenBytes)));
  if (list.find(written) == std::string::npos) world_.fail("a client does not see its own write " + written);
  // A reply may have been let go under the old settings, and have waited for the disk since.
  if (answer.sync && !written.empty() && called > holders_raised_) {
    acknowledged_[written] = {key, moves_[key]};
    check_holders(written, answer);
  }
  Observation seen{key, std::move(list), called, history_.next_moment(), answer.answered_in};
  if (!history_.may_be_lost(seen) && seen.list.size() > safe_[key].size()) safe_[key] = seen.list;
  complain(history_.add(std::move(seen)));
  check_in_sync_nodes();
}

void Oracle::on_refusal(std::size_t key, const std::string& written, std::string_view error) {
  // Rule 12: the data fits many times over.
  if (error.starts_with("OOM")) world_.fail("a write was refused for want of memory");
  if (!written.empty()) complain(history_.refuse(key, written));
}

void Oracle::complain(std::optional<std::string> complaint) {
  if (!complaint) return;
  if (!watch.may_have_forked()) return world_.fail(*complaint);
  world_.trace("to be announced: {}", *complaint);
  if (!unannounced_) unannounced_ = std::move(complaint);
}

void Oracle::check_at_end() {
  if (unannounced_ && !announced_since_fork_) world_.fail(*unannounced_);
  for (const NodeHost& host : fleet_.nodes) {
    if (!watch.is_listed(host)) continue;  // It keeps what it has.
    const FoundOnDisk& found = snapshots_[&host];
    for (std::size_t key = 0; key < kKeys && found.replacements == host.disk.replacements(); ++key) {
      if (owners_[key] != Fleet::group_of(host)) continue;
      check_discarded(host, key, found.tokens, watch.primary_of(watch.owner_of(key))->value_of(key_name(key)));
    }
  }
}

void Oracle::on_event(const topology::Event& event) {
  // A recovery can only warn of a primary that nobody else heard of. With its disk, that node must report the fork.
  if (const std::size_t warning = event.message.find("may have taken over"); warning != std::string::npos) {
    const std::string named = event.message.substr(event.message.find(':', warning));
    announced_since_fork_ |=
        watch.may_have_forked() && std::ranges::any_of(fleet_.nodes, [&](const NodeHost& host) {
          return host.disk.replacements() > 0 && named.find(Fleet::group_of(host)) != std::string::npos;
        });
  }
  const Group* group = watch.topology().groups.find(event.group);
  if (group == nullptr) return;
  const bool may_lose = event.kind == "failover" && !event.explanation->may_lose.empty();
  if (event.kind == "failover" && event.message.find("by force") != std::string::npos) overruled_.insert(group->name);
  if (event.kind == "failover") check_data_is_own(*group);
  if (event.kind == "failover" && !event.explanation->cause.empty()) ++tally["unfit_primary_replaced"];
  if (event.kind == "failover" &&
      event.explanation->timeout.value_or(topology::Timeout{Millis::max()}).length < group->settings.down_after)
    ++tally["quick_failover"];
  if (event.message.ends_with("it kept replies waiting.")) ++tally["slow_replica_dropped"];
  if (event.kind == "failover" && world_.now() - last_leased_read_[group->name] < server::kLongestLease)
    ++tally["leased_read_before_failover"];
  if (may_lose && group->is_sync()) ++tally["possible_loss"];
  if (may_lose) announce_loss(watch.id_of(*group), event.epoch, keys_of(group->name));
  announced_since_fork_ |= watch.may_have_forked() && (may_lose || event.kind == "history_forked");
}

void Oracle::on_topology(const Topology& before) {
  for (const Group& group : watch.topology().groups) {
    for (const topology::Node& node : group.nodes) fleet_.host_at(node.address).group = group.name;
  }
  for (const Group& old : before.groups) {
    const Group* group = watch.topology().groups.find(old.name);
    if (group != nullptr && group->created == old.created) continue;
    // The operator deleted it, and chooses whose data the next group of that name starts with.
    overruled_.insert(old.name);
    std::set<std::size_t> keys;
    for (std::size_t key = 0; key < kKeys; ++key) {
      if (owners_[key] == old.name) keys.insert(key);
    }
    announce_loss(watch.id_of(old), Epoch{UINT64_MAX}, std::move(keys));
  }
  for (std::size_t key = 0; key < kKeys; ++key) {
    const Group* owner = watch.owner_of(key);
    if (std::exchange(owners_[key], owner != nullptr ? owner->name : "") != owners_[key]) ++moves_[key];
  }
  check_in_sync_nodes();
}

void Oracle::announce_loss(const topology::GroupId& group, Epoch epoch, std::set<std::size_t> keys) {
  for (const std::size_t key : keys) safe_[key].clear();
  for (const NodeHost& host : fleet_.nodes) {
    if (host.is_up() && !watch.is_listed(host)) discard_in_flight_until_[&host] = world_.now() + Seconds(5);
  }
  history_.announce({{group, epoch}, std::move(keys), history_.next_moment()});
}

std::set<std::size_t> Oracle::keys_of(const std::string& group) const {
  std::set<std::size_t> keys;
  for (std::size_t key = 0; key < kKeys; ++key) {
    if (const Group* owner = watch.owner_of(key); owner != nullptr && owner->name == group) keys.insert(key);
  }
  return keys;
}

void Oracle::note_holdings(const NodeHost& host, std::size_t key, bool only_last) {
  std::string_view list = host.value_of(key_name(key));
  if (only_last) list.remove_prefix(list.size() - std::min(list.size(), kTokenBytes));
  for (const std::string_view token : tokens_in(list)) first_held_[std::string(token)].try_emplace(&host, world_.now());
}

// Rule 5.
void Oracle::check_holders(const std::string& token, const Answer& answer) {
  const auto held_it = [&](const auto& holder) { return holder.second <= answer.sent; };
  if (std::cmp_less(std::ranges::count_if(first_held_[token], held_it), answer.min_in_sync)) {
    world_.fail(fmt::format("{} was acknowledged with fewer holders than min_in_sync", token));
  }
}

// Rules 2, 4 and 7.
void Oracle::check_in_sync_nodes() {
  if (!fleet_.scenario.sync || watch.may_have_forked()) return;
  for (std::size_t key = 0; key < kKeys; ++key) {
    const Group* group = watch.owner_of(key);
    if (group == nullptr) continue;
    for (const topology::Member& member : group->in_sync) {
      const topology::Node* listed = group->find(member.node);
      if (listed == nullptr) continue;
      const NodeHost& host = fleet_.host_at(listed->address);
      if (!host.is_up() || host.node().facts.run_id != member.run.text) continue;
      if (host.value_of(key_name(key)).starts_with(safe_[key])) continue;
      world_.fail(fmt::format("{} is recorded as in sync, and lacks an acknowledged write to key {}", host.name, key));
    }
  }
}

// Rule 9.
void Oracle::check_discarded(const NodeHost& host, std::size_t key, std::string_view before, std::string_view after) {
  if (!fleet_.scenario.sync || after.starts_with(before)) return;
  for (const std::string_view token : tokens_in(before)) {
    const auto write = acknowledged_.find(token);
    if (write == acknowledged_.end() || after.find(token) != std::string_view::npos) continue;
    // The proxy sent it again after a deposed primary had run it, and only the later run was acknowledged.
    if (const auto run = last_run_.find(token); run != last_run_.end()) {
      const auto& holders = first_held_[run->first];
      if (holders.contains(&host) && holders.at(&host) < run->second) continue;
    }
    // A node may hold the remains of a move, which its group never answered for.
    const bool has_stayed = write->second.moves == moves_[key] && owners_[key] == fleet_.group_of(host);
    if (write->second.key != key || (fleet_.scenario.clustered && !has_stayed)) continue;
    if (host.has_set_aside(token)) {
      ++tally["writes_set_aside"];
    } else {
      world_.fail(fmt::format("{} discarded {}, which its group lacks, without setting it aside", host.name, token));
    }
  }
}

// A snapshot that a node finds at its start may be the last copy too, whether or not the node loads it.
void Oracle::note_snapshot(const NodeHost& host) {
  FoundOnDisk& found = snapshots_[&host];
  if (std::exchange(found.replacements, host.disk.replacements()) != found.replacements) found.tokens.clear();
  const std::string file = host.disk.durable_image()["dump.rdb"].bytes;
  for (std::size_t at = file.find('<'); at != std::string::npos; at = file.find('<', at + 1)) {
    if (const std::string token = file.substr(at, kTokenBytes); acknowledged_.contains(token)) found.tokens += token;
  }
}

// Rule 8.
void Oracle::check_data_is_own(const Group& group) {
  const NodeHost& host = *watch.primary_of(&group);
  if (fleet_.scenario.clustered || !overruled_.empty() || !host.is_up()) return;
  for (std::size_t key = 0; key < kKeys; ++key) {
    if (keys_of(group.name).contains(key) || host.value_of(key_name(key)).empty()) continue;
    world_.fail(host.name + " was promoted with another group's data");
  }
}

}  // namespace redoubt::sim
