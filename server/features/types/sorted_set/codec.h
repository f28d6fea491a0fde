#pragma once

#include "server/data/codecs/codec.h"

namespace redoubt::server {

Codec sorted_set_codec();

}  // namespace redoubt::server
