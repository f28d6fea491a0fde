#pragma once

#include <map>
#include <set>
#include <string>

#include "common/base/result.h"

namespace redoubt::config {

class Settings;

// Makes the file, in either form, load as the present settings. Comments and lines it does not manage are kept.
// `values` stand in for the present ones, and `explicit_names` are written even if they have their defaults.
Status rewrite_file(const Settings& settings, const std::string& path,
                    const std::map<std::string, std::string>& values = {},
                    const std::set<std::string>& explicit_names = {});

}  // namespace redoubt::config
