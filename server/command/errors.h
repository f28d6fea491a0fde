// Error replies that many commands share, in Redis's words.
#pragma once

#include <string_view>

#include "common/base/result.h"

namespace redoubt::server {

[[gnu::cold]] Error syntax_error();
[[gnu::cold]] Error wrong_type();
[[gnu::cold]] Error not_an_integer();
[[gnu::cold]] Error not_a_float();
[[gnu::cold]] Error no_such_key();
[[gnu::cold]] Error wrong_arity(std::string_view command);
[[gnu::cold]] Error invalid_expire_time(std::string_view command);

}  // namespace redoubt::server
