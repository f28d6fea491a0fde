// Nodes' replies to CLIENT LIST, SLOWLOG GET and CONFIG GET, in the API's terms.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "clusterd/api/json.h"
#include "common/resp/value.h"

namespace redoubt::clusterd {

json::array clients_json(std::string_view client_list);
json::array slow_commands_json(const resp::Value& slow_log);
// Secrets are left out.
std::map<std::string, std::string> read_settings(const resp::Value& pairs);

}  // namespace redoubt::clusterd
