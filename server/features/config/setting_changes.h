// Changes settings while the node runs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

namespace redoubt::config {
struct Setting;
class Settings;
}  // namespace redoubt::config

namespace redoubt::server {

struct SettingChange {
  std::string_view name;  // As the client spelt it.
  const config::Setting* setting;
  std::string_view value;
};

// These errors are worded as CONFIG SET's.
Error setting_refusal(std::string_view name, std::string_view cause);
Result<const config::Setting*> find_setting(const config::Settings& settings, std::string_view name);
// Makes all of the changes, or none.
Status change_settings(std::vector<SettingChange> changes);

}  // namespace redoubt::server
