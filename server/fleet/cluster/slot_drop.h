#pragma once

#include <string>
#include <vector>

#include "common/base/slot_set.h"
#include "server/data/keyspace/key_table.h"

namespace redoubt::server {

struct MoveServices;

SlotMask mask_of(const SlotSet& slots);
std::vector<std::string> trim_request(const SlotSet& slots);  // It drops them when it comes in a stream.
// Detaches the slots' keys, and has replicas and the AOF do the same, in one step. Only on a primary, between commands.
void drop_slots(const MoveServices& services, const SlotSet& slots);

}  // namespace redoubt::server
