// Where a module declares itself, in its constructor: its commands, settings, INFO fields, definitions and codecs.
#pragma once

#include <string_view>

#include "common/base/signal.h"
#include "common/base/time.h"
#include "common/config/settings.h"
#include "server/data/codecs/codec.h"
#include "server/engine/command_table.h"
#include "server/engine/definitions.h"
#include "server/engine/info.h"

namespace redoubt::server {

// Something took this long, for LATENCY: "fork", "expire-cycle".
using LatencyEvents = Signal<std::string_view, Micros>;

struct Registry {
  CommandTable commands;
  config::Settings settings;
  Info info;
  Definitions definitions;
  Codecs codecs;
  Signal<> reset_stats;  // CONFIG RESETSTAT.
  LatencyEvents took;
};

}  // namespace redoubt::server
