#include "clusterd/routes/source_views.h"

#include <set>

#include "clusterd/api/changes.h"
#include "clusterd/routes/job_views.h"
#include "clusterd/routes/views.h"
#include "clusterd/sources/fence.h"

namespace redoubt::clusterd {
namespace {

std::string_view state_of_link(const GroupReport& report) {
  using enum topology::Transfer::Stage;
  if (const std::optional<topology::Transfer>& transfer = report.group.source->transfer) {
    return transfer->stage == kCuttingOver ? "cutting_over" : transfer->stage == kHeld ? "held" : "handing_back";
  }
  if (!report.source_fault().empty()) return "down";
  const SourceStatus::Link link = report.source != nullptr ? report.source->link : SourceStatus::Link::kConnecting;
  return link == SourceStatus::Link::kFollowing ? "following"
         : link == SourceStatus::Link::kCopying ? "copying"
                                                : "connecting";
}

json::array addresses_json(const auto& addresses) {
  json::array shown;
  for (const net::Address& address : addresses) shown.emplace_back(net::to_string(address));
  return shown;
}

std::set<net::Address> fenced_where(const topology::OutsideSource& source, bool (*matches)(const topology::Fence&)) {
  std::set<net::Address> addresses;
  for (const topology::Fence& fence : source.fences) {
    if (matches(fence)) addresses.insert(fence.address);
  }
  return addresses;
}

json::value name_json(const topology::OutsideSource& source) {
  return source.sentinels ? json::value(printable(source.sentinels->name)) : json::value();
}

json::object following_json(const GroupReport& report, const topology::Topology& topology) {
  constexpr std::string_view kUsers[] = {"all", "missing", "none"};
  const topology::OutsideSource& source = *report.group.source;
  const SourceStatus status = report.source != nullptr ? *report.source : SourceStatus();
  const topology::Group* replaced = sources::supervised_group(topology, source);
  return {
      {"state", state_of_link(report)},
      {"cause", text_or_null(printable(report.source_fault()))},
      {"lag_bytes", or_null(status.lag_bytes)},
      {"lag_ms", status.lag ? json::value(status.lag->count()) : json::value()},
      {"copied_bytes", status.copied_bytes},
      {"source_memory", status.source_memory},
      {"sentinels", source.sentinels ? addresses_json(source.sentinels->addresses) : json::array()},
      {"name", name_json(source)},
      {"replaces", replaced != nullptr ? json::value(replaced->name) : json::value()},
      {"users", source.users ? json::value(kUsers[static_cast<std::size_t>(*source.users)]) : json::value()},
      {"leave_behind", source.leaves_behind},
      {"fenced", addresses_json(fenced_where(source, sources::refuses_writes))},
      {"unsaved", addresses_json(fenced_where(source, [](const topology::Fence& fence) { return fence.unsaved; }))}};
}

json::object former_source_json(const topology::FormerSource& former, bool connected) {
  constexpr std::string_view kStates[] = {"settling", "following", "fenced", "unfenced"};
  using topology::Fence;
  const topology::OutsideSource& source = former.source;
  std::set<net::Address> servers =
      fenced_where(source, [](const Fence& fence) { return fence.kind != Fence::Kind::kSentinel; });
  servers.insert(source.address);
  servers.insert(source.peers.begin(), source.peers.end());
  std::set<net::Address> sentinels =
      fenced_where(source, [](const Fence& fence) { return fence.kind == Fence::Kind::kSentinel; });
  if (source.sentinels) sentinels.insert(source.sentinels->addresses.begin(), source.sentinels->addresses.end());
  return {{"address", net::to_string(source.address)},
          {"state", kStates[static_cast<std::size_t>(former.state)]},
          {"connected", connected},
          {"servers", addresses_json(servers)},
          {"sentinels", addresses_json(sentinels)},
          {"name", name_json(source)},
          {"replaced", former.supervised.has_value()}};
}

}  // namespace

Schema source_schema() {
  using namespace schema;
  return object({optional("address", address(), "A server, or any server of a cluster."),
                 optional("sentinels", array(address(), 1, 64), "In place of address, with name."),
                 optional("name", text(), "What those sentinels call it. Alone, it is a stock group of this fleet."),
                 optional("user", text()), optional("password", text()), optional("sentinel_user", text()),
                 optional("sentinel_password", text(), "If the sentinels' login is not that of the servers."),
                 optional("users", choice({"all", "missing", "none"}),
                          "Which to copy. The default is all, but missing for a lone stock server."),
                 optional("leave_behind", boolean(), "Pass over keys of types that Redoubt lacks.")})
      .named("Source");
}

Result<topology::OutsideSource, Problem> read_source(const Context& context, const Call& call) {
  const json::object& given = call.fields().at("source").as_object();
  const auto field = [&](std::string_view name) {
    return given.contains(name) ? std::string(given.at(name).as_string()) : "";
  };
  if (given.contains("address") == given.contains("name") || (given.contains("sentinels") && !given.contains("name"))) {
    return invalid("source", "Give either address, or sentinels and name.");
  }
  topology::OutsideSource source{.login = {field("user"), field("password")}};
  source.leaves_behind = given.contains("leave_behind") && given.at("leave_behind").as_bool();
  if (const std::string users = field("users"); !users.empty()) {
    using enum topology::CopiedUsers;
    source.users = users == "all" ? kAll : users == "none" ? kNone : kMissing;
  }
  if (given.contains("address")) {
    source.address = net::parse_address(field("address")).take();
    return source;
  }
  source.sentinels = topology::SourceSentinels{.name = field("name")};
  for (const json::value& address : given.contains("sentinels") ? given.at("sentinels").as_array() : json::array()) {
    source.sentinels->addresses.push_back(net::parse_address(address.as_string()).take());
  }
  if (given.contains("sentinel_password"))
    source.sentinels->login = topology::Login{field("sentinel_user"), field("sentinel_password")};
  const topology::Group* stock = sources::supervised_group(context.fleet.topology(), source);
  if (stock != nullptr && !given.contains("password")) source.login = {stock->stock->user, stock->stock->password};
  return source;
}

void show_sources(const GroupReport& report, const topology::Topology& topology, json::object& shown) {
  const topology::Group& group = report.group;
  if (group.source) {
    shown["source"] = net::to_string(group.source->address);
    shown["following"] = following_json(report, topology);
  } else if (group.former_source) {
    shown["former_source"] = former_source_json(*group.former_source, report.is_followed_by_former_source());
  }
  json::array standbys;
  for (const NodeReport& node : report.nodes) {
    if (node.history == nullptr || node.state == NodeState::kDown) continue;
    for (const StandbyLink& standby : node.history->latest->standbys) {
      standbys.push_back(json::object{{"group", printable(standby.group)},
                                      {"address", printable(standby.address)},
                                      {"state", standby.is_online ? "following" : "copying"},
                                      {"lag_bytes", standby.lag_bytes},
                                      {"silent_seconds", standby.silent_seconds}});
    }
  }
  if (!standbys.empty()) shown["standbys"] = std::move(standbys);
}

Schema with_source_fields(const Schema& group) {
  using namespace schema;
  const Schema following =
      object({{"state", choice({"connecting", "copying", "following", "down", "cutting_over", "handing_back", "held"})},
              {"cause", text().nullable(), "Why it is down."},
              {"lag_bytes", integer().nullable(), "When the source last answered."},
              {"lag_ms", integer().nullable(), "For how long the group may have lacked a write."},
              {"copied_bytes", integer(), "Of a full copy under way."},
              {"source_memory", integer(), "What the source uses, which is more than a copy of it takes."},
              {"sentinels", array(text())},
              {"name", text().nullable(), "What the sentinels call the source."},
              {"replaces", text().nullable(), "The stock group whose name it takes at the cut-over."},
              {"users", choice({"all", "missing", "none"}).nullable(), "Which are copied, if that was given."},
              {"leave_behind", boolean()},
              {"fenced", array(text()), "Servers of the source whose fence has yet to be lifted."},
              {"unsaved", array(text()), "Those whose fence is lifted, but may still be in their config file."}})
          .named("Following");
  const Schema former =
      object({{"address", text()},
              {"state", choice({"settling", "following", "fenced", "unfenced"})},
              {"connected", boolean(), "It takes the primary's stream now."},
              {"servers", array(text()), "Its primary and replicas at the cut-over."},
              {"sentinels", array(text())},
              {"name", text().nullable(), "What the sentinels called it."},
              {"replaced", boolean(), "It was a stock group of this fleet, whose name this group has taken."}})
          .named("FormerSource");
  const Schema standby = object({{"group", text(), "Its name in its own fleet."},
                                 {"address", text(), "That of its primary."},
                                 {"state", choice({"copying", "following"})},
                                 {"lag_bytes", integer(), "It reports once a second, so this is an upper bound."},
                                 {"silent_seconds", integer()}})
                             .named("StandbyGroup");
  return group.with({optional("source", text(), "The outside server that the group copies until its cut-over."),
                     optional("following", following, "How it stands with that source."),
                     optional("former_source", former, "What it copied until its cut-over."),
                     optional("standbys", array(standby), "The groups that copy this one.")});
}

Result<sources::Follower, Problem> follower_in_path(const Context& context, const Call& call) {
  if (call.route().path.starts_with("/clusters")) return sources::Follower{"", TRY(context.cluster_of(call))->name};
  const topology::Topology& topology = context.fleet.topology();
  const topology::Group* named = TRY(context.group(call.parameter("name")));
  for (const topology::Group& group : named->stock ? topology.groups : topology::Table<topology::Group>()) {
    if (group.source && sources::supervised_group(topology, *group.source) == named)
      return sources::Follower{group.name};
  }
  if (const auto fits = topology::groups_named(topology, named->name, ""); !fits) return to_problem(fits.error());
  return sources::Follower{named->name};
}

Result<json::object, Problem> follower_json(const Context& context, const sources::Follower& follower) {
  if (follower.cluster.empty()) return whole_group_json(context.state(), *TRY(context.group(follower.group)));
  const topology::Cluster* cluster = context.fleet.topology().clusters.find(follower.cluster);
  if (cluster == nullptr) return no_such_cluster(follower.cluster);
  return cluster_json(context.fleet.topology(), *cluster);
}

void reply_follower(const Context& context, Call& call, const sources::Follower& follower) {
  const Result<json::object, Problem> shown = follower_json(context, follower);
  shown ? call.reply(*shown) : call.fail(shown.error());
}

void add_for_groups_and_clusters(RouteTable& routes, const Context& context, Route route, const TwinRoute& twin) {
  const auto reply = [&](const Schema& schema) { return twin.extend != nullptr ? twin.extend(schema) : schema; };
  Route for_clusters = route;
  for_clusters.path = twin.cluster_path;
  for_clusters.id = twin.cluster_id;
  for_clusters.reply = reply(cluster_schema());
  route.reply = reply(group_schema());
  route.tag = tag_by_group(context);
  routes.add(std::move(route));
  routes.add(std::move(for_clusters));
}

}  // namespace redoubt::clusterd
