#include "common/control/messages.h"

#include "common/topology/json.h"

namespace redoubt::control {

std::string encode(const Message& message) {
  // These are sent for every node, and most of their fields say nothing.
  const bool is_frequent =
      std::holds_alternative<NodeStatus>(message) || std::holds_alternative<Observation>(message) ||
      std::holds_alternative<topology::OwnPart>(message) || std::holds_alternative<topology::MapChange>(message);
  return json::encode(message, is_frequent ? json::Style::kSparse : json::Style::kFull);
}

Result<Message> decode(std::string_view text) { return json::decode<Message>(text); }

}  // namespace redoubt::control
