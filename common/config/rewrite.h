#pragma once

#include <string>

#include "common/base/result.h"

namespace redoubt::config {

class Settings;

// Makes the file, in either form, load as the present settings. Comments and lines it does not manage are kept.
Status rewrite_file(const Settings& settings, const std::string& path);

}  // namespace redoubt::config
