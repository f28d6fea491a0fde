#include "common/backup/tap.h"

#include "common/topology/json.h"

namespace redoubt::backup {

template <typename Payload>
std::string encode(const Payload& payload) {
  return json::encode(payload);
}

template <typename Payload>
Result<Payload> decode(std::string_view text) {
  return json::decode<Payload>(text);
}

template std::string encode(const Claims&);
template std::string encode(const TapRequest&);
template std::string encode(const TapOpening&);
template Result<Claims> decode(std::string_view);
template Result<TapRequest> decode(std::string_view);
template Result<TapOpening> decode(std::string_view);

}  // namespace redoubt::backup
