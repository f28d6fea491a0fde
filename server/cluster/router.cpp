#include "server/cluster/router.h"

#include <algorithm>

#include "common/base/text.h"
#include "server/cluster/cluster.h"
#include "server/cluster/incoming_move.h"
#include "server/cluster/outgoing_move.h"
#include "server/core/dispatcher.h"

namespace redoubt::server {
namespace {

bool from_script(const Request& request) { return request.client.origin == Origin::kScript; }

bool is_flush(const Command& command) { return command.name == "flushall" || command.name == "flushdb"; }

bool flushes(const Request& request) {
  const Transaction* transaction = request.client.transaction.get();
  if (transaction == nullptr) return is_flush(request.command);
  return request.command.name == "exec" &&
         std::ranges::any_of(transaction->queue, [](const auto& queued) { return is_flush(*queued.command); });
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
  if (!slot) {
    if (!from_script(request)) script_slot_.reset();
    return admit_keyless(request);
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

Verdict Router::admit_keyless(const Request& request) const {
  // A script that declares no keys may still use held ones, and cannot wait once it has begun.
  const bool script = has_any(request.command.acl, Acl::kScripting) && request.touches_data();
  const bool holding = cluster_.outgoing() != nullptr && cluster_.outgoing()->state().holds_slots();
  return script && holding ? Verdict::postpone() : Verdict::admit();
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
    client = request.client.server.dispatcher().running_client();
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
