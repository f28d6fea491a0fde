#include "sentinel/messages/key_state.h"

#include <algorithm>

namespace redoubt::sentinel {

std::vector<WriteId> KeyRegister::values() const {
  std::vector<WriteId> needed;
  for (const std::optional<KeyVote>* each : {&learnt, &accepted}) {
    if (*each && !(*each)->deleted && std::ranges::count(needed, (*each)->write()) == 0) {
      needed.push_back((*each)->write());
    }
  }
  return needed;
}

Status SavedKeys::replay(KeyRecord record) {
  era = std::max(era, record.era.value_or(0));
  if (record.value) keys[record.value->name].values[record.value->write] = std::move(record.value->bytes);
  if (record.key) {
    Key& key = keys[record.key->name];
    const std::vector<WriteId> needed = record.key->values();
    std::erase_if(key.values, [&](const auto& value) { return std::ranges::count(needed, value.first) == 0; });
    if (key.values.size() != needed.size()) return error("a key's value is missing");
    key.state = std::move(*record.key);
  }
  if (record.forgotten) keys.erase(*record.forgotten);
  return {};
}

}  // namespace redoubt::sentinel
