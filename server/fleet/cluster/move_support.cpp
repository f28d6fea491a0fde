#include "server/fleet/cluster/move_support.h"

#include "server/data/keyspace/databases.h"
#include "server/engine/dispatcher.h"
#include "server/engine/effects.h"
#include "server/engine/server.h"

namespace redoubt::server {

SlotMask mask_of(const SlotSet& slots) {
  SlotMask mask;
  for (const SlotRange& range : slots.ranges())
    mask |= ~SlotMask() >> (kSlotCount - range.size()) << index_of(range.first);
  return mask;
}

void detach_slots(Server& server, const SlotSet& slots) {
  const SlotMask mask = mask_of(slots);
  server.databases().drop_slots(mask);
}

void drop_slots(Server& server, const SlotSet& slots) {
  std::vector<std::string> words{"TRIMSLOTS", "RANGES", std::to_string(slots.ranges().size())};
  for (const SlotRange& range : slots.ranges()) {
    words.push_back(std::to_string(index_of(range.first)));
    words.push_back(std::to_string(index_of(range.last)));
  }
  server.dispatcher().run_chore([&] {
    detach_slots(server, slots);
    server.effects().add(0, std::vector<std::string_view>(words.begin(), words.end()));
  });
}

}  // namespace redoubt::server
