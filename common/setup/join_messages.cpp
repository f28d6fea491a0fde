#include "common/setup/join_messages.h"

#include "common/topology/json.h"

namespace redoubt::setup {

std::string encode(const JoinRequest& request) { return json::encode(request); }
std::string encode(const Welcome& welcome) { return json::encode(welcome); }
Result<JoinRequest> decode_join_request(std::string_view text) { return json::decode<JoinRequest>(text); }
Result<Welcome> decode_welcome(std::string_view text) { return json::decode<Welcome>(text); }

}  // namespace redoubt::setup
