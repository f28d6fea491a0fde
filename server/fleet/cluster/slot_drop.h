#pragma once

#include "common/base/slot_set.h"
#include "server/data/keyspace/key_table.h"

namespace redoubt::server {

class Databases;
class Dispatcher;
class Effects;

SlotMask mask_of(const SlotSet& slots);
// Detaches the slots' keys, and has replicas and the AOF do the same, in one step. Only between commands.
void drop_slots(Databases& databases, Dispatcher& dispatcher, Effects& effects, const SlotSet& slots);

}  // namespace redoubt::server
