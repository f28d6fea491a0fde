#include "clusterd/monitoring/capacity.h"

#include <cstdint>

#include "common/config/settings.h"

namespace redoubt::clusterd {
namespace {

// A full node hovers just under its limit.
constexpr std::int64_t kFullPercent = 95;

std::string text_in(const SettingsPreview::Values& values, const std::string& name) {
  const auto found = values.find(name);
  return found == values.end() ? "" : found->second;
}

std::int64_t number_in(const SettingsPreview::Values& values, const std::string& name) {
  return config::parse_bytes(text_in(values, name)).value_or(0);
}

std::string spell_bytes(std::int64_t bytes) {
  constexpr std::int64_t kMegabyte = 1 << 20;
  if (bytes < kMegabyte) return fmt::format("{} bytes", bytes);
  return fmt::format("{} bytes ({:.1f} MB)", bytes, static_cast<double>(bytes) / kMegabyte);
}

bool is_tighter(std::int64_t limit, std::int64_t than) { return limit > 0 && (than == 0 || limit < than); }

std::string spell_use(const NodeStats& data) {
  return fmt::format("the group uses {} for {} keys", spell_bytes(data.counted_memory()), data.keys);
}

Status check_memory(const SettingsPreview& node, const NodeStats& data) {
  const std::int64_t limit = number_in(node.future, "maxmemory");
  const std::string policy = text_in(node.future, "maxmemory-policy");
  // "allkeys", "volatile" or "noeviction": which keys may go.
  const auto reach = [](const std::string& name) { return name.substr(0, name.find('-')); };
  const bool is_lowered = is_tighter(limit, number_in(node.present, "maxmemory")) && data.counted_memory() > limit;
  const bool is_full = limit > 0 && data.counted_memory() >= limit / 100 * kFullPercent;
  if (!is_lowered && !(is_full && reach(policy) != reach(text_in(node.present, "maxmemory-policy")))) return {};
  const char* outcome = reach(policy) == "allkeys"    ? "evict keys"
                        : reach(policy) == "volatile" ? "evict keys that have a TTL, or refuse writes,"
                                                      : "refuse writes";
  return error("{} would {} at once: its maxmemory would be {} under {}, and {}", node.address, outcome,
               spell_bytes(limit), policy, spell_use(data));
}

// A group that is full may still have nodes like its primary.
Status check_room(const std::string& address, std::int64_t limit, const SettingsPreview& primary) {
  if (!is_tighter(limit, number_in(primary.present, "maxmemory")) || primary.figures.counted_memory() <= limit)
    return {};
  return error("{} cannot hold the group's data: its maxmemory is {}, and {}", address, spell_bytes(limit),
               spell_use(primary.figures));
}

std::int64_t replicas_needed(const SettingsPreview::Values& values) {
  return text_in(values, "min-replicas-max-lag") == "0" ? 0 : number_in(values, "min-replicas-to-write");
}

}  // namespace

Status check_harmless(const SettingsPreview& node, const NodeStats& data) {
  TRY(check_memory(node, data));
  const std::int64_t needed = replicas_needed(node.future);
  if (needed > replicas_needed(node.present) && needed > data.replicas) {
    return error("{} would refuse writes at once: its min-replicas-to-write would be {}, and {} replicas are connected",
                 node.address, needed, data.replicas);
  }
  const std::int64_t clients = number_in(node.future, "maxclients");
  if (is_tighter(clients, number_in(node.present, "maxclients")) && clients <= data.clients) {
    return error("{} would refuse new clients at once: its maxclients would be {}, and {} are connected", node.address,
                 clients, data.clients);
  }
  return {};
}

Status check_can_lead(const SettingsPreview& replica, const SettingsPreview& primary) {
  return check_room(replica.address, number_in(replica.present, "maxmemory"), primary);
}

Status check_within_limit(const SettingsPreview& node) {
  return check_room(node.address, number_in(node.present, "maxmemory"), {.figures = node.figures});
}

Status check_holds(const SettingsPreview& node, const SettingsPreview& primary) {
  const std::int64_t limit = number_in(node.future, "maxmemory");
  if (primary.figures.keys == 0 && limit > 0 && limit < primary.figures.counted_memory()) {
    return error("{} cannot hold any data: its maxmemory is {}, and {}", node.address, spell_bytes(limit),
                 spell_use(primary.figures));
  }
  TRY(check_room(node.address, limit, primary));
  for (const std::string name : {"databases", "proto-max-bulk-len"}) {
    const std::int64_t own = number_in(node.future, name);
    const std::int64_t needed = number_in(primary.future, name);
    if (own >= needed) continue;
    return error("{} cannot hold the group's data: it has {} {}, and the primary {} has {}", node.address, name, own,
                 primary.address, needed);
  }
  return {};
}

}  // namespace redoubt::clusterd
