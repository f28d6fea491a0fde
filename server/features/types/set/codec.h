#pragma once

#include "server/data/codecs/codec.h"

namespace redoubt::server {

Codec set_codec();

}  // namespace redoubt::server
