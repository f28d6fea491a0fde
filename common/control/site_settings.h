// The settings by which a node or a sentinel says where it runs. Each takes an empty value, for none.
#pragma once

#include <string>

#include "common/config/settings.h"

namespace redoubt::control {

config::Binding host_name(std::string& variable);
config::Binding zone_name(std::string& variable);

}  // namespace redoubt::control
