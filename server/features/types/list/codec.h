#pragma once

#include "server/data/codecs/codec.h"

namespace redoubt::server {

Codec list_codec();

}  // namespace redoubt::server
