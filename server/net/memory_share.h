#pragma once

#include <cstdint>

#include "common/config/settings.h"

namespace redoubt::server {

class BufferBudget;
class Ticker;

// A setting that takes a size, or a percentage of maxmemory such as "5%". `bytes` then follows it, a tick behind.
config::Binding bytes_or_share(Ticker& ticker, const BufferBudget& budget, std::int64_t& bytes);

}  // namespace redoubt::server
