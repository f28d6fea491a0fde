#include "server/fleet/cluster/slot_drop.h"

#include "server/data/keyspace/databases.h"
#include "server/engine/dispatcher.h"
#include "server/engine/effects.h"

namespace redoubt::server {

SlotMask mask_of(const SlotSet& slots) {
  SlotMask mask;
  for (const SlotRange& range : slots.ranges())
    mask |= ~SlotMask() >> (kSlotCount - range.size()) << index_of(range.first);
  return mask;
}

void drop_slots(Databases& databases, Dispatcher& dispatcher, Effects& effects, const SlotSet& slots) {
  std::vector<std::string> words{"TRIMSLOTS", "RANGES", std::to_string(slots.ranges().size())};
  for (const SlotRange& range : slots.ranges()) {
    words.push_back(std::to_string(index_of(range.first)));
    words.push_back(std::to_string(index_of(range.last)));
  }
  dispatcher.run_chore([&] {
    databases.drop_slots(mask_of(slots));
    effects.add(0, std::vector<std::string_view>(words.begin(), words.end()));
  });
}

}  // namespace redoubt::server
