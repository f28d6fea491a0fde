// Big and hot keys. Each daemon keeps the latest scan that it ran for a group, in memory.
#include <algorithm>

#include "clusterd/monitoring/key_scan.h"
#include "clusterd/routes/routes.h"
#include "common/base/slot.h"

namespace redoubt::clusterd {

namespace {

using Scans = std::map<std::string, std::shared_ptr<KeyScan>>;

json::object key_json(const std::string& group, const std::string& key) {
  constexpr std::size_t kLongestShown = 1024;
  return {{"key", printable(key.substr(0, kLongestShown)) + (key.size() > kLongestShown ? "..." : "")},
          {"slot", index_of(slot_of(key))},
          {"group", group}};
}

json::object scan_json(const Scans& scans, const std::string& group) {
  const auto found = scans.find(group);
  const bool exists = found != scans.end();
  const KeyReport report = exists ? found->second->report() : KeyReport();
  const std::string_view ending = report.error.empty() ? "succeeded" : "failed";
  json::array big_keys;
  for (const BigKey& key : report.big_keys) {
    big_keys.emplace_back(key_json(group, key.key))
        .as_object()
        .insert({{"database", key.database}, {"type", printable(key.type)}, {"bytes", key.bytes}});
  }
  json::array hot_keys;
  for (const HotKey& key : report.hot_keys) {
    hot_keys.emplace_back(key_json(group, key.key))
        .as_object()
        .insert({{"cpu_us", key.cpu_us}, {"network_bytes", key.network_bytes}});
  }
  return {{"group", group},
          {"state", report.finished_at ? ending
                    : exists           ? "running"
                                       : "none"},
          {"started_at", exists ? json::value(count_of(report.started_at)) : json::value()},
          {"finished_at", report.finished_at ? json::value(count_of(*report.finished_at)) : json::value()},
          {"error", text_or_null(printable(report.error))},
          {"scanned_node", text_or_null(exists ? net::to_string(report.scanned_node) : "")},
          {"keys_scanned", report.keys_scanned},
          {"keys_total", report.keys_total},
          {"big_keys", big_keys},
          {"hot_keys", hot_keys}};
}

Schema scan_schema() {
  using namespace schema;
  const Schema key = object({{"key", text(), "Control characters and bytes that are not UTF-8 are written as \\xNN."},
                             {"slot", integer(0, kSlotCount - 1)},
                             {"group", text()}});
  const Schema big =
      key.with({{"database", integer()}, {"type", text(), "Empty until the scan ends."}, {"bytes", integer()}});
  const Schema hot = key.with({{"cpu_us", integer()}, {"network_bytes", integer()}});
  return object({{"group", text()},
                 {"state", choice({"none", "running", "succeeded", "failed"})},
                 {"started_at", integer().nullable()},
                 {"finished_at", integer().nullable()},
                 {"error", text().nullable()},
                 {"scanned_node", text().nullable(), "A replica, if one is in sync."},
                 {"keys_scanned", integer()},
                 {"keys_total", integer()},
                 {"big_keys", array(big.named("BigKey"))},
                 {"hot_keys", array(hot.named("HotKey"))}})
      .named("KeyScan");
}

Outcome start_scan(const Context& context, Scans& scans, Call& call) {
  const topology::Group& group = *TRY(context.group(call.parameter("name")));
  std::erase_if(scans, [&](const auto& entry) { return !context.group(entry.first); });
  std::shared_ptr<KeyScan>& scan = scans[group.name];
  if (scan && !scan->report().finished_at) return conflict(fmt::format("A scan of group {} is running.", group.name));
  KeyScan::Options options{.scanned_node = group.primary_node().address,
                           .primary = group.primary_node().address,
                           .sampling_time = Seconds(call.integer("sample_seconds").value_or(5)),
                           .keys_per_second = call.integer("keys_per_second").value_or(10'000)};
  for (const NodeReport& node : report_group(context.state(), group).nodes) {
    if (!node.is_primary && node.state == NodeState::kUp && node.in_sync) options.scanned_node = node.node.address;
  }
  scan = std::make_shared<KeyScan>(context.loop, context.links, options);
  scan->start();
  call.reply(scan_json(scans, group.name));
  return {};
}

}  // namespace

void add_key_scan_routes(RouteTable& routes, const Context& context) {
  using namespace schema;
  const auto scans = std::make_shared<Scans>();
  routes.add(
      {.method = "POST",
       .path = "/groups/{name}/key-scan",
       .id = "startKeyScan",
       .summary = "Start looking for the group's big and hot keys.",
       .role = Role::kOperator,
       .body = object({optional("sample_seconds", integer(1, 300), "How long to watch commands. The default is 5."),
                       optional("keys_per_second", integer(1, 1'000'000), "The scan's pace. The default is 10000.")}),
       .status = 202,
       .reply = scan_schema(),
       .handler = [&context, scans](const CallPtr& call) { return start_scan(context, *scans, *call); }});
  routes.add({.method = "GET",
              .path = "/groups/{name}/key-scan",
              .id = "getKeyScan",
              .summary = "Give the group's latest scan for big and hot keys.",
              .reply = scan_schema(),
              .handler = [&context, scans](const CallPtr& call) -> Outcome {
                call->reply(scan_json(*scans, TRY(context.group(call->parameter("name")))->name));
                return {};
              }});
}

}  // namespace redoubt::clusterd
