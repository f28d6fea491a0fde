#include "server/fleet/cluster/router.h"

#include <algorithm>

#include "common/base/text.h"
#include "server/engine/dispatcher.h"
#include "server/fleet/cluster/cluster.h"
#include "server/fleet/cluster/incoming_move.h"
#include "server/fleet/cluster/outgoing_move.h"

namespace redoubt::server {
namespace {

bool from_script(const Request& request) { return request.client.origin == Origin::kScript; }

bool is_flush(const Command& command) { return command.name == "flushall" || command.name == "flushdb"; }

// Whether it would now run such a command, alone or in a transaction.
bool runs_any(const Request& request, FunctionRef<bool(const Command&, Argv)> matches) {
  const Transaction* transaction = request.client.transaction.get();
  if (transaction == nullptr) return matches(request.command, request.argv);
  return request.command.name == "exec" && std::ranges::any_of(transaction->queue, [&](const auto& queued) {
           return matches(*queued.command, queued.request.argv());
         });
}

bool flushes(const Request& request) {
  return runs_any(request, [](const Command& command, Argv) { return is_flush(command); });
}

bool is_script(const Command& command) { return command.name.starts_with("eval") || command.name.starts_with("fcall"); }

// Whether it can read or change a slot that none of its keys name, or the definitions that go with the slots.
bool reaches_any_slot(const Command& command, Argv argv) {
  if (is_script(command) || command.name.ends_with("keysinslot")) return true;
  bool has_keys = false;
  command.for_each_key(argv, [&](const KeyUse&) { has_keys = true; });
  return !has_keys && command.has(Flag::kReadOnly | Flag::kWrite);
}

bool replica_serves(const Request& request, bool strict) {
  if (request.has(Flag::kShardChannels)) return !request.may_write();
  if (request.has(Flag::kWrite)) return false;
  if (request.client.reads_from_replica) return true;
  // Sentinel clients read from replicas without saying READONLY.
  return !strict && (request.has(Flag::kReadOnly) || !request.may_write());
}

Verdict foreign_to_script() {
  return Verdict::refuse(error("ERR Script attempted to access a non local key in a cluster node"));
}

}  // namespace

Verdict Router::admit(const Request& request) {
  std::optional<Slot> slot;
  bool crosses = false;
  request.for_each_key([&](const KeyUse& key) {
    const Slot its = slot_of(key.name);
    crosses = crosses || (slot && *slot != its);
    if (!slot) slot = its;
  });
  if ((cluster_.outgoing() != nullptr || cluster_.incoming() != nullptr) && flushes(request)) {
    return admit_flush(request);
  }
  if (must_wait_for_move(request, slot.has_value())) return Verdict::postpone();
  if (!slot) {
    if (!from_script(request)) script_slot_.reset();
    return Verdict::admit();
  }
  if (cluster_.map()->strict()) {
    if (crosses) return Verdict::refuse(error("CROSSSLOT Keys in request don't hash to the same slot"));
    if (request.client.db != 0) return Verdict::refuse(error("ERR only database 0 can be used in cluster mode"));
  }
  Verdict verdict = admit_slot(request, *slot);
  if (!verdict.refusal && !verdict.postponed && !request.client.blocked_on_keys) observe(request, *slot, crosses);
  return verdict;
}

// A flush would reach only one side's copy of the slots, so the move has to be gone first.
Verdict Router::admit_flush(const Request& request) {
  if (from_script(request)) return Verdict::refuse(error("ERR a script cannot flush while slots are moving"));
  if (cluster_.outgoing() != nullptr) cluster_.outgoing()->abandon("a client flushed the source");
  if (cluster_.incoming() != nullptr) cluster_.incoming()->abandon("a client flushed the target");
  return Verdict::postpone();
}

// While the owner of some slots is in doubt, an answer that spans slots could count them twice or not at all. A script
// may use keys that it does not declare, and cannot wait once it has begun.
bool Router::must_wait_for_move(const Request& request, bool has_keys) const {
  const OutgoingMove* out = cluster_.outgoing();
  const IncomingMove* in = cluster_.incoming();
  const bool in_doubt = (out != nullptr && out->state().holds_slots()) ||
                        (in != nullptr && in->state().holds_slots()) || !cluster_.dropped_early().empty();
  if (in_doubt) return !from_script(request) && runs_any(request, &reaches_any_slot);
  if (out == nullptr || !out->state().slows_writers() || has_keys || !request.may_write()) return false;
  return runs_any(request, [](const Command& command, Argv) { return is_script(command); });
}

Verdict Router::admit_slot(const Request& request, Slot slot) const {
  const ClusterMap& map = *cluster_.map();
  const auto redirect = [&] { return from_script(request) ? foreign_to_script() : Verdict::refuse(map.moved(slot)); };
  if (&map.owner(slot) != &map.own()) {
    const IncomingMove* move = cluster_.incoming();
    const bool imminent = move != nullptr && move->state().holds_slots() && move->covers(slot);
    return imminent && !from_script(request) ? Verdict::postpone() : redirect();
  }
  if (map.own().primary().member.node != map.self()) {
    if (cluster_.dropped_early().contains(slot)) return redirect();
    return from_script(request) || replica_serves(request, map.strict()) ? Verdict::admit() : redirect();
  }
  const OutgoingMove* move = cluster_.outgoing();
  if (move == nullptr || !move->covers(slot)) return Verdict::admit();
  if (move->state().holds_slots()) return from_script(request) ? foreign_to_script() : Verdict::postpone();
  return move->state().slows_writers() && request.may_write() ? Verdict::postpone() : Verdict::admit();
}

void Router::observe(const Request& request, Slot slot, bool crosses) {
  cluster_.load.count(slot);
  if (cluster_.map()->strict()) return;
  const Client* client = &request.client;
  std::string_view command = request.command.name;
  if (from_script(request)) {
    client = dispatcher_.running_client();
    command = "script";
    crosses = crosses || (script_slot_ && *script_slot_ != slot);
  }
  script_slot_ = slot;
  if (client == nullptr || !client->connected()) return;
  if (std::exchange(last_client_, client->id) != client->id) cluster_.readiness.note_data_command(client->remote.host);
  if (!crosses) return;
  std::vector<std::string_view> keys;
  request.for_each_key([&](const KeyUse& key) { keys.push_back(key.name); });
  const std::string address = to_string(client->remote);
  cluster_.readiness.note_cross_slot(command, keys, client->name.empty() ? address : client->name + " at " + address);
}

}  // namespace redoubt::server
