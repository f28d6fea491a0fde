// The table of settings as text for people.
#pragma once

#include <string>

#include "common/config/command_line.h"

namespace redoubt::config {

std::string help_text(const Settings& settings, const Program& program);
// A Markdown section of the reference page.
std::string reference_text(const Settings& settings, const Program& program);

}  // namespace redoubt::config
