#pragma once

#include "common/base/clock.h"
#include "server/data/codecs/codec.h"
#include "server/features/types/stream/producers.h"

namespace redoubt::server::stream {

// Encodings from before Redis 8.6 hold no retry window, and get `defaults`. Both must outlive the codec.
Codec make_codec(const Clock& clock, const RetryWindow& defaults);

}  // namespace redoubt::server::stream
