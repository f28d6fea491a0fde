#include "server/fleet/cluster/router.h"

#include <algorithm>

#include "common/base/text.h"
#include "server/engine/dispatcher.h"
#include "server/fleet/cluster/cluster.h"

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

bool runs_script(const Request& request) {
  return runs_any(request, [](const Command& command, Argv) { return is_script(command); });
}

// Whether it can read or change a slot that none of its keys name, or the definitions that go with the slots.
bool reaches_any_slot(const Command& command, Argv argv) {
  if (is_script(command) || command.name.ends_with("keysinslot")) return true;
  bool has_keys = false;
  command.for_each_key(argv, [&](const KeyUse&) { has_keys = true; });
  return !has_keys && command.has(Flag::kReadOnly | Flag::kWrite);
}

RoutedRequest routed_from(const Request& request) {
  RoutedRequest routed{.in_other_database = request.client.db != 0,
                       .from_script = from_script(request),
                       .writes = request.has(Flag::kWrite),
                       .may_write = request.may_write(),
                       .only_reads = request.has(Flag::kReadOnly),
                       .names_channels = request.has(Flag::kShardChannels),
                       .accepts_replica = request.client.reads_from_replica};
  request.for_each_key([&](const KeyUse& key) {
    const Slot its = slot_of(key.name);
    if (!routed.slot) routed.slot = its;
    routed.crosses_slots |= *routed.slot != its;
  });
  return routed;
}

}  // namespace

Verdict Router::admit(const Request& request) {
  RoutedRequest routed = routed_from(request);
  const MoveActivity moves = activity_for(routed.slot);
  routed.flushes = moves.is_moving() && flushes(request);
  routed.runs_script = moves.outgoing.slows_writers && runs_script(request);
  routed.reaches_any_slot = moves.owner_in_doubt() && runs_any(request, &reaches_any_slot);

  switch (route(*cluster_.map(), moves, routed)) {
    case Route::kServe:
      break;
    case Route::kWait:
      return Verdict::postpone();
    case Route::kAbortMovesAndWait:
      cluster_.moves().abandon_for_flush();
      return Verdict::postpone();
    case Route::kMoved:
      return Verdict::refuse(cluster_.map()->moved(*routed.slot));
    case Route::kCrossSlot:
      return Verdict::refuse(Error{resp::kCrossSlot});
    case Route::kWrongDatabase:
      return Verdict::refuse(error("ERR only database 0 can be used in cluster mode"));
    case Route::kNotLocalToScript:
      return Verdict::refuse(error("ERR Script attempted to access a non local key in a cluster node"));
    case Route::kFlushInScript:
      return Verdict::refuse(error("ERR a script cannot flush while slots are moving"));
  }
  if (!routed.slot && !routed.from_script) script_slot_.reset();
  if (routed.slot && !request.client.blocked_on_keys) observe(request, *routed.slot, routed.crosses_slots);
  return Verdict::admit();
}

MoveActivity Router::activity_for(std::optional<Slot> slot) const {
  MoveActivity moves = cluster_.moves().activity_for(slot);
  moves.dropped_some = !cluster_.dropped_early().empty();
  moves.dropped_slot = moves.dropped_some && slot && cluster_.dropped_early().contains(*slot);
  return moves;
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
