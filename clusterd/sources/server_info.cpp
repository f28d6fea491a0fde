#include "clusterd/sources/server_info.h"

#include <fmt/format.h>
#include <algorithm>
#include <utility>

#include "common/base/split.h"
#include "common/base/text.h"

namespace redoubt::clusterd::sources {
namespace {

using Fields = std::map<std::string_view, std::string_view>;

Fields split_fields(std::string_view text, char between, char within) {
  Fields fields;
  for (const std::string_view part : split(text, between)) {
    const std::size_t mark = part.find(within);
    if (mark != std::string_view::npos) fields[part.substr(0, mark)] = trim(part.substr(mark + 1));
  }
  return fields;
}

// Bounded, so that sums and differences cannot overflow.
std::int64_t count_in(std::string_view text) {
  return std::clamp<std::int64_t>(parse_integer(text).value_or(0), 0, std::int64_t{1} << 56);
}

std::optional<std::int64_t> number_after(std::string_view prefix, std::string_view name) {
  return name.starts_with(prefix) ? parse_integer(name.substr(prefix.size())) : std::nullopt;
}

void read_lists(std::string_view text, ServerInfo& info) {
  constexpr std::string_view kCommand = "cmdstat_";
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const std::string_view name = line.substr(0, colon);
    const auto parts = [&] { return split_fields(line.substr(colon + 1), ',', '='); };
    if (const auto database = number_after("db", name); database >= 0 && database <= INT32_MAX) {
      Fields sizes = parts();
      info.databases[*database] = {count_in(sizes["keys"]), count_in(sizes["expires"])};
    } else if (number_after("slave", name)) {
      Fields replica = parts();
      if (const auto address = net::address_from(replica["ip"], replica["port"])) info.replicas.push_back(*address);
    } else if (name == "module") {
      info.modules.emplace_back(parts()["name"]);
    } else if (name.starts_with(kCommand) && count_in(parts()["calls"]) > 0) {
      info.commands_used.emplace_back(name.substr(kCommand.size()));
    }
  }
}

std::pair<std::int64_t, std::int64_t> release_of(std::string_view version) {
  const std::vector<std::string_view> parts = split(version, '.');
  return parts.size() < 2 ? std::pair<std::int64_t, std::int64_t>() : std::pair(count_in(parts[0]), count_in(parts[1]));
}

}  // namespace

std::int64_t ServerInfo::keys() const {
  std::int64_t total = 0;
  for (const auto& [index, size] : databases) total = std::min<std::int64_t>(total + size.keys, INT64_MAX / 2);
  return total;
}

ServerInfo parse_server_info(std::string_view text) {
  Fields fields = split_fields(text, '\n', ':');
  ServerInfo info{
      .is_redoubt = fields.contains("redoubt_version"),
      .reads_our_snapshots = release_of(fields["redis_version"]) >= std::pair<std::int64_t, std::int64_t>(7, 2),
      .is_cluster = fields["cluster_enabled"] == "1",
      .run = std::string(fields["run_id"]),
      .memory = count_in(fields["used_memory"]),
      .is_primary = fields["role"] == "master",
      .paused = fields["paused_actions"] == "write",
      .follows = net::address_from(fields["master_host"], fields["master_port"]),
      .link_up = fields["master_link_status"] == "up",
      .is_copying = fields["master_sync_in_progress"] == "1",
      .copied_bytes = count_in(fields["master_sync_read_bytes"]),
      .link_error = std::string(fields["master_link_error"]),
      .history = std::string(fields["master_replid"]),
      .offset = count_in(fields["master_repl_offset"]),
      .changes = count_in(fields["rdb_changes_since_last_save"]),
      .is_managed = fields["managed"] == "1",
      .group_id = std::string(fields["group_id"]),
      .group_epoch = count_in(fields["group_epoch"]),
      .hold = std::string(fields["group_hold"]),
      .ended_hold = std::string(fields["group_ended_hold"])};
  const std::int64_t limit = count_in(fields["maxmemory"]);
  info.is_over_limit = limit > 0 && info.memory - count_in(fields["mem_not_counted_for_evict"]) > limit;
  info.evictions = count_in(fields["evicted_keys"]);
  const bool has_aof = fields["aof_enabled"] == "1";
  info.aof_is_behind = has_aof && (fields["aof_rewrite_in_progress"] == "1" || fields["aof_rewrite_scheduled"] == "1");
  info.aof_fails = has_aof && fields["aof_last_write_status"] != "ok";
  info.stream_errors = count_in(fields["unexpected_error_replies"]);
  const std::string_view product = info.is_redoubt ? "Redoubt" : fields.contains("valkey_version") ? "Valkey" : "Redis";
  const std::string version_field = to_lower(product) + "_version";
  info.product = fmt::format("{} {}", product, fields[version_field]);
  for (const std::string_view node : split(fields["group_nodes"], ',')) {
    if (const Result<net::Address> address = net::parse_address(node)) info.group_nodes.push_back(*address);
  }
  if (const Result<net::Address> address = net::parse_address(fields["group_source"])) info.group_source = *address;
  read_lists(text, info);
  return info;
}

}  // namespace redoubt::clusterd::sources
