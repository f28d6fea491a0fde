// Error replies that many commands share, in Redis's words.
#pragma once

#include <span>
#include <string_view>

#include "common/base/result.h"
#include "common/resp/errors.h"

namespace redoubt::server {

[[gnu::cold]] Error syntax_error();
[[gnu::cold]] Error wrong_type();
[[gnu::cold]] Error not_an_integer();
[[gnu::cold]] Error not_a_float();
[[gnu::cold]] Error no_such_key();
using resp::wrong_arity;
[[gnu::cold]] Error invalid_expire_time(std::string_view command);
// For a subcommand whose arity allows more arguments than it takes.
[[gnu::cold]] Error bad_subcommand(std::span<const std::string_view> argv);

}  // namespace redoubt::server
