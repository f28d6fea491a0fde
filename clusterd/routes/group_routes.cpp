// Creating, configuring and deleting groups.
#include "clusterd/api/changes.h"
#include "clusterd/routes/access_check.h"
#include "clusterd/routes/adoption.h"
#include "clusterd/routes/backup_views.h"
#include "clusterd/routes/following.h"
#include "clusterd/routes/founding.h"
#include "clusterd/routes/group_list.h"
#include "clusterd/routes/group_settings.h"
#include "clusterd/routes/routes.h"
#include "clusterd/routes/settings_update.h"
#include "clusterd/routes/source_views.h"
#include "clusterd/routes/views.h"
#include "common/topology/setting_table.h"

namespace redoubt::clusterd {

namespace {

constexpr std::string_view kHastyWarning =
    "Adaptive detection suspects a primary sooner, and in an async group a wrong suspicion can lose writes.";

bool is_hasty(const topology::GroupSettings& settings) {
  return settings.durability == topology::Durability::kAsync && settings.detection == topology::Detection::kAdaptive;
}

// Also those that follow from another setting, which the caller may not expect.
std::vector<std::string> effects_on_timing(const topology::GroupSettings& before,
                                           const topology::GroupSettings& after) {
  std::vector<std::string> effects;
  if (after.detection != before.detection) {
    effects.push_back(fmt::format("Detection becomes {} {} ms.",
                                  after.detection == topology::Detection::kFixed
                                      ? "fixed: a silent node is suspected only after"
                                      : "adaptive: a silent node may be suspected long before",
                                  after.down_after.count()));
  }
  if (is_hasty(after) && !is_hasty(before)) effects.emplace_back(kHastyWarning);
  if (after.reads != before.reads) {
    effects.emplace_back(after.reads == topology::Reads::kLeased
                             ? "Reads become leased, which relies on the nodes' clocks running at about the same rate."
                             : "Reads are no longer leased, and the setting becomes confirmed.");
  }
  return effects;
}

void reply_once_serving(const Context& context, const CallPtr& call, const std::string& name) {
  await_serving(context, {name}, [&context, call, name](const Outcome& serving) {
    if (!serving) return call->fail(serving.error());
    // A node that was running alone begins its AOF only now. Health reports one that cannot.
    await_settings(context, {name, ""}, [&context, call, name](const auto&) {
      await_users(context, {name}, [&context, call, name] { reply_group(context, *call, name); });
    });
  });
}

Outcome create_on_spares(const Context& context, const CallPtr& call, const topology::CreateGroup& model) {
  if (call->boolean("force") == true) return invalid("force", "force goes with nodes: only empty spares are placed.");
  Founding founding{
      .names = {model.name},
      .size = static_cast<std::size_t>(*call->integer("size")),
      .model = model,
      .then = [&context, call, name = model.name](const auto&) { reply_once_serving(context, call, name); }};
  if (is_hasty(model.settings)) founding.effects.emplace_back(kHastyWarning);
  return found_groups(context, call, std::move(founding));
}

Outcome create_named(const Context& context, const CallPtr& call, const std::string& name,
                     const std::optional<topology::OutsideSource>& source) {
  if (context.group(name)) return Problem{409, fmt::format("A group named '{}' exists.", name), "name"};
  topology::CreateGroup change{
      .name = name, .settings = topology::default_settings(context.fleet.topology()), .source = source};
  topology::apply_settings(change.settings, read_group_settings(*call, name));
  change.backup = TRY(read_backup_policy(context, *call));
  if (call->integer("size")) return create_on_spares(context, call, change);

  std::vector<Newcomer> newcomers;
  for (const std::string& address : call->texts("nodes")) {
    newcomers.push_back({net::parse_address(address).take(), fmt::format("nodes[{}]", newcomers.size()),
                         !newcomers.empty() || change.source});
  }
  TRY(check_initial_settings(*call));
  const auto create = [&context, call, change, newcomers](const topology::ChangeNodeSettings& settings) -> Outcome {
    const auto with_nodes = [change, settings](std::vector<topology::Node> nodes) {
      topology::CreateGroup whole = change;
      whole.nodes = std::move(nodes);
      whole.node_settings = settings.set;
      return whole;
    };
    std::string effect = fmt::format("Group {} is created, with {} as its primary.", change.name,
                                     net::to_string(newcomers.front().address));
    if (is_hasty(change.settings)) effect += fmt::format(" {}", kHastyWarning);
    adopt(context, call,
          {.newcomers = newcomers,
           .settings = settings.set,
           .effect = effect,
           .change = with_nodes,
           .then = [&context, call, name = change.name] { reply_once_serving(context, call, name); }});
    return {};
  };
  read_node_settings(context, call, {name, ""}, {newcomers.front().address}, create);
  return {};
}

// A group that is to replace a stock group of this fleet gets that name only at the cut-over.
Outcome create_follower(const Context& context, const CallPtr& call, topology::OutsideSource source) {
  const std::string name = *call->text("name");
  const topology::Group* namesake = context.fleet.topology().groups.find(name);
  if (namesake != nullptr && namesake->stock && !source.sentinels && namesake->find(source.address) != nullptr) {
    source.sentinels = topology::SourceSentinels{.name = name};
  }
  const bool replaces = namesake != nullptr && sources::supervised_group(context.fleet.topology(), source) == namesake;
  return create_named(context, call, replaces ? name + ".import" : name, source);
}

Outcome create_group(const Context& context, const CallPtr& call) {
  if (call->fields().contains("nodes") == call->fields().contains("size")) {
    return invalid("nodes", "Give either nodes, or size to have that many spares chosen.");
  }
  if (!call->fields().contains("source")) return create_named(context, call, *call->text("name"), std::nullopt);
  return find_source(context, call, false, [&context, call](const topology::OutsideSource& source, const auto&) {
    return create_follower(context, call, source);
  });
}

Outcome list_groups(const Context& context, const CallPtr& call) {
  reply_group_list(context, call, call->text("name") ? whole_group_json : group_json);
  return {};
}

Outcome get_group(const Context& context, const CallPtr& call) {
  reply_group(context, *call, call->parameter("name"));
  return {};
}

Outcome configure_group(const Context& context, const CallPtr& call) {
  const topology::Group& group = *TRY(context.group(call->parameter("name")));
  const topology::ConfigureGroup change = read_group_settings(*call, group.name);
  // A sentinel of the first format would skip a setting that it does not know, and report success.
  if (!context.fleet.topology().is_upgraded()) TRY(preview_change(context.fleet, change));
  std::vector<std::string> effects{fmt::format("The settings of group {} change.", group.name)};
  if (change.durability && change.durability != group.settings.durability) {
    effects.emplace_back(group.is_sync() ? "A failover may from then on lose acknowledged writes."
                                         : "Replies wait for the replicas, and writes pause until enough are in sync.");
  }
  topology::GroupSettings after = group.settings;
  topology::apply_settings(after, change);
  std::ranges::move(effects_on_timing(group.settings, after), std::back_inserter(effects));
  if (change.maintenance == true) effects.emplace_back("The group is not failed over until its maintenance ends.");
  const auto reply = [&context, call] { reply_group(context, *call, call->parameter("name")); };
  const topology::SetBackup backup{group.name, "", TRY(read_backup_policy(context, *call, group.backup))};
  if (backup.policy == group.backup) return context.change(call, change, effects, reply);
  TRY(preview_change(context.fleet, backup));
  effects.push_back(fmt::format("Its backups {}.", backup.policy ? "change" : "stop"));
  return context.change(call, change, effects, [&context, call, backup, reply] {
    context.fleet.propose({.change = backup, .actor = call->actor().name},
                          [call, reply](const topology::Verdict& verdict) {
                            verdict ? reply() : call->fail(to_problem(verdict.error()));
                          });
  });
}

Outcome delete_group(const Context& context, const CallPtr& call) {
  const std::string& name = call->parameter("name");
  const topology::Group& group = *TRY(context.group(name));
  std::vector<std::string> effects{
      fmt::format("The sentinels forget group {}, and its nodes stop serving clients.", name)};
  const bool has_fenced = group.former_source && group.former_source->state != topology::FormerSource::State::kUnfenced;
  if (!topology::check_no_fences(group))
    effects.emplace_back("Servers whose fences have yet to be lifted go on refusing writes.");
  if (has_fenced) {
    effects.emplace_back(
        "Servers that its cut-over fenced go on refusing writes. To make them serve again, hand back first.");
  }
  return context.change(call, topology::DeleteGroup{name, call->boolean("force")}, effects,
                        [call] { call->reply_no_content(); });
}

}  // namespace

void add_group_routes(RouteTable& routes, const Context& context) {
  using namespace schema;
  const Schema new_group =
      initial_settings_schema()
          .with({{"name", name()},
                 optional("nodes", array(address(), 1, 64), "The first is the primary."),
                 optional("size", integer(1, topology::kMostNodes), "In place of nodes: how many spares to choose."),
                 optional("force", boolean(), "Adopt replicas that hold data, which they lose."),
                 optional("settings", map(text()), "Settings for every node, which an admin may give."),
                 backup_request_field(),
                 optional("source", source_schema(), "What to copy until the cut-over.")})
          .named("NewGroup");
  const auto tag = tag_by_group(context);

  routes.add({.method = "GET",
              .path = "/groups",
              .id = "listGroups",
              .summary = "List the groups.",
              .query = group_list_query(),
              .reply = group_list_schema(group_schema()),
              .paged = true,
              .handler = bind_handler(context, list_groups)});
  routes.add({.method = "POST",
              .path = "/groups",
              .id = "createGroup",
              .summary = "Create a group, and answer once it serves.",
              .role = Role::kOperator,
              .body = new_group,
              .status = 201,
              .reply = group_schema(),
              .dry_run = effects(),
              .handler = checking_access(context.fleet, context.links, Joining::kNewGroup,
                                         bind_handler(context, create_group))});
  routes.add({.method = "GET",
              .path = "/groups/{name}",
              .id = "getGroup",
              .summary = "Describe a group.",
              .reply = group_schema(),
              .tag = tag,
              .handler = bind_handler(context, get_group)});
  routes.add({.method = "PATCH",
              .path = "/groups/{name}",
              .id = "configureGroup",
              .summary = "Change a group's settings.",
              .role = Role::kOperator,
              .body = changed_settings_schema(),
              .reply = group_schema(),
              .dry_run = effects(),
              .tag = tag,
              .handler = bind_handler(context, configure_group)});
  routes.add({.method = "DELETE",
              .path = "/groups/{name}",
              .id = "deleteGroup",
              .summary = "Delete a group.",
              .role = Role::kAdmin,
              .query = {optional("force", boolean(), "Even if fences of its source have yet to be lifted.")},
              .status = 204,
              .dry_run = effects(),
              .tag = tag,
              .handler = bind_handler(context, delete_group)});
}

}  // namespace redoubt::clusterd
