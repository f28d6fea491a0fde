#pragma once

#include "common/config/settings.h"
#include "common/os/unix_listener.h"

namespace redoubt::os {

// In octal, from `least` to 777.
config::Binding file_mode(unsigned& variable, unsigned least);
// With the meanings and defaults of Redis and Valkey.
void declare_settings(config::Settings& settings, UnixSocketOptions& options);

}  // namespace redoubt::os
