// What both sides of a slot move use.
//
// On a link whose purpose is kMovePurpose, in RESP:
//   source: [MOVE, <id>]                       target: +READY, or +READY TO SAVE if its group keeps files
//   source: commands, as long as it takes      target: :<position>, again and again
//   source: [PING, SAVE], until answered      target: +SAVED
//   source: [END]                              target: [<epoch>, <offset>]
#pragma once

#include <string_view>

#include "common/base/slot_set.h"
#include "server/data/keyspace/key_table.h"

namespace redoubt::server {

class Server;

constexpr std::string_view kMovePurpose = "move";
constexpr std::string_view kMoveOffer = "MOVE";
constexpr std::string_view kMoveReady = "READY";
constexpr std::string_view kMoveReadyToSave = "READY TO SAVE";
constexpr std::string_view kMoveSave = "SAVE";
constexpr std::string_view kMoveSaved = "SAVED";
constexpr std::string_view kMoveEnd = "END";

SlotMask mask_of(const SlotSet& slots);
void detach_slots(Server& server, const SlotSet& slots);
// Detaches the slots' keys, and has replicas and the AOF do the same, in one step. Only between commands.
void drop_slots(Server& server, const SlotSet& slots);

}  // namespace redoubt::server
