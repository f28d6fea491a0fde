#pragma once

#include "server/data/codecs/codec.h"

namespace redoubt::server {

Codec hash_codec();

}  // namespace redoubt::server
