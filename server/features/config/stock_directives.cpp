#include "server/features/config/stock_directives.h"

#include "common/base/text.h"
#include "common/config/settings.h"
#include "common/config/stock_directives.h"

namespace redoubt::server {
namespace {

constexpr std::string_view kNoGossip =
    "Must be `no`: a node joins a cluster through redoubt-clusterd, with `managed yes`.";

}  // namespace

void add_stock_directives(config::Settings& settings) {
  config::accept_stock_directives(settings);
  // Running on without it would mislead, so it is accepted only when switched off.
  const auto set = [](std::string_view value) {
    return equals_ignore_case(value, "no") ? Status() : Error{std::string(kNoGossip)};
  };
  settings.add({.name = "cluster-enabled",
                .value = {.get = [] { return std::string("no"); }, .set = set},
                .help = kNoGossip,
                .startup_only = true});
}

}  // namespace redoubt::server
