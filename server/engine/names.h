// How flags and ACL categories are spelt. Each list is in the order of its enum's bits.
#pragma once

#include <optional>
#include <string_view>

#include "common/base/text.h"
#include "server/engine/command.h"

namespace redoubt::server {

constexpr std::string_view kFlagNames[] = {"write",     "readonly",          "denyoom",          "admin",
                                           "pubsub",    "noscript",          "blocking",         "loading",
                                           "stale",     "skip_monitor",      "skip_slowlog",     "fast",
                                           "no_auth",   "no_mandatory_keys", "no_async_loading", "no_multi",
                                           "allow_busy"};

constexpr std::string_view kCategoryNames[] = {
    "keyspace", "read",        "write",      "set",         "sortedset", "list",  "hash",   "string",
    "bitmap",   "hyperloglog", "geo",        "stream",      "pubsub",    "admin", "fast",   "slow",
    "blocking", "dangerous",   "connection", "transaction", "scripting", "bloom", "cuckoo", "search"};

constexpr std::optional<Acl> category_named(std::string_view name) {
  for (std::size_t bit = 0; bit < std::size(kCategoryNames); ++bit) {
    if (equals_ignore_case(name, kCategoryNames[bit])) return static_cast<Acl>(1U << bit);
  }
  return std::nullopt;
}

}  // namespace redoubt::server
