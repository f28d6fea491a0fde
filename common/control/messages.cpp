#include "common/control/messages.h"

#include "common/topology/json.h"

namespace redoubt::control {

std::string encode(const Message& message) { return json::encode(message); }
Result<Message> decode(std::string_view text) { return json::decode<Message>(text); }

}  // namespace redoubt::control
