// The two commands that take a vector.
#pragma once

#include "server/engine/call.h"

namespace redoubt::server {

Status vadd(Call& call);
Status vsim(Call& call);

}  // namespace redoubt::server
