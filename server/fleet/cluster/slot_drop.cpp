#include "server/fleet/cluster/slot_drop.h"

#include "common/base/check.h"
#include "server/data/keyspace/databases.h"
#include "server/engine/dispatcher.h"
#include "server/engine/effects.h"
#include "server/fleet/cluster/move_services.h"
#include "server/fleet/membership/membership.h"

namespace redoubt::server {

SlotMask mask_of(const SlotSet& slots) {
  SlotMask mask;
  for (const SlotRange& range : slots.ranges())
    mask |= ~SlotMask() >> (kSlotCount - range.size()) << index_of(range.first);
  return mask;
}

std::vector<std::string> trim_request(const SlotSet& slots) {
  std::vector<std::string> words{"TRIMSLOTS", "RANGES", std::to_string(slots.ranges().size())};
  for (const SlotRange& range : slots.ranges()) {
    words.push_back(std::to_string(index_of(range.first)));
    words.push_back(std::to_string(index_of(range.last)));
  }
  return words;
}

void drop_slots(const MoveServices& services, const SlotSet& slots) {
  // Replicas never drop slots by themselves, and the next primary must not miss a drop.
  REDOUBT_CHECK(services.membership.role().is_primary() && !services.membership.is_switching_over());
  REDOUBT_CHECK(!services.dispatcher.busy());
  const std::vector<std::string> words = trim_request(slots);
  services.dispatcher.run_chore([&] {
    services.databases.drop_slots(mask_of(slots));
    services.effects.add(0, std::vector<std::string_view>(words.begin(), words.end()));
  });
}

}  // namespace redoubt::server
