// Questions about a source: what it holds, which of its keys cannot move, and whether a group's copy matches it.
#include "clusterd/routes/routes.h"
#include "clusterd/routes/source_views.h"
#include "clusterd/sources/comparison.h"
#include "clusterd/sources/inspection.h"
#include "clusterd/sources/keeper.h"

namespace redoubt::clusterd {
namespace {

using sources::WalkCursor;

json::array printable_array(const std::vector<std::string>& texts) {
  json::array shown;
  for (const std::string& text : texts) shown.emplace_back(printable(text));
  return shown;
}

Problem unreadable_source(const Error& why) {
  return {502, fmt::format("The source cannot be read: {}.", why.message), "source"};
}

Result<WalkCursor, Problem> read_walk_cursor(const Call& call) {
  Result<WalkCursor> cursor = WalkCursor::parse(call.text("from").value_or(""));
  if (!cursor) return invalid("from", cursor.error().message);
  return cursor.take();
}

json::value next_json(const std::optional<WalkCursor>& next) {
  return next ? json::value(printable(next->text())) : json::value();
}

json::object inspection_json(const sources::Inspection& found) {
  json::array shards;
  std::map<std::int64_t, std::int64_t> keys;
  for (std::size_t i = 0; i < found.primaries.size(); ++i) {
    const sources::OutsideShard& shard = found.map.shards[i];
    const sources::ServerInfo& info = *found.primaries[i];
    if (shard.slots.empty()) continue;
    for (const auto& [index, size] : info.databases) keys[index] += size.keys;
    shards.push_back(json::object{{"primary", net::to_string(shard.primary)},
                                  {"replicas", std::max(shard.replicas.size(), info.replicas.size())},
                                  {"slots", shard.slots.size()},
                                  {"keys", info.keys()},
                                  {"used_memory", info.memory}});
  }
  json::array databases;
  for (const auto& [index, count] : keys) databases.push_back(json::object{{"database", index}, {"keys", count}});
  json::object settings;
  for (const auto& [name, value] : found.settings) settings[name] = printable(value);
  json::array rights;
  for (const sources::Right& right : found.rights) {
    rights.push_back(json::object{{"command", right.command},
                                  {"purpose", right.purpose},
                                  {"needed", right.is_needed},
                                  {"granted", or_null(right.granted)}});
  }
  const sources::ServerInfo& first = *found.primaries.front();
  return {{"product", printable(first.product)},
          {"is_redoubt", first.is_redoubt},
          {"is_cluster", found.source.is_shard},
          {"shards", std::move(shards)},
          {"databases", std::move(databases)},
          {"users", found.users ? json::value(printable_array(*found.users)) : json::value()},
          {"settings", std::move(settings)},
          {"modules", printable_array(first.modules)},
          {"indexes", printable_array(found.indexes)},
          {"lacking_commands", printable_array(found.lacking_commands)},
          {"rights", std::move(rights)},
          {"obstacles", to_array(found.obstacles)},
          {"remarks", to_array(found.remarks)}};
}

// One that is going to copy the source, if that is known, since its databases and users then count.
std::optional<net::Address> judge_for(const Context& context, const Call& call) {
  if (const std::optional<std::string> named = call.text("node")) return net::parse_address(*named).take();
  for (const control::ObservedSpare& spare : context.fleet.observations().spares) {
    if (spare.reachable) return spare.address;
  }
  for (const topology::Group& group : context.fleet.topology().groups) {
    if (!group.stock) return group.primary_node().address;
  }
  return std::nullopt;
}

Outcome inspect_source(const Context& context, const CallPtr& call) {
  sources::inspect(context.keeper.services(), TRY(read_source(context, *call)), judge_for(context, *call),
                   [call](const Result<sources::Inspection>& found) {
                     found ? call->reply(inspection_json(*found)) : call->fail(unreadable_source(found.error()));
                   });
  return {};
}

Outcome list_foreign_keys(const Context& context, const CallPtr& call) {
  const WalkCursor from = TRY(read_walk_cursor(*call));
  sources::find_foreign_keys(
      context.keeper.services(), TRY(read_source(context, *call)), from,
      [call](const Result<sources::ForeignKeys>& found) {
        if (!found) return call->fail(unreadable_source(found.error()));
        json::array keys;
        for (const sources::ForeignKey& key : found->first) {
          keys.push_back(
              json::object{{"database", key.database}, {"key", printable(key.name)}, {"type", printable(key.type)}});
        }
        call->reply(json::object{{"examined", found->examined},
                                 {"count", found->count},
                                 {"keys", std::move(keys)},
                                 {"next", next_json(found->next)}});
      });
  return {};
}

Outcome compare_with_source(const Context& context, const CallPtr& call) {
  const topology::Group& group = *TRY(context.group(call->parameter("name")));
  if (!group.source) return conflict(fmt::format("Group {} has no outside source.", group.name));
  sources::compare_keys(
      context.keeper.services(), group, TRY(read_walk_cursor(*call)),
      [call, name = group.name](const Result<sources::Comparison>& found) {
        if (!found)
          return call->fail(conflict(fmt::format("Group {} cannot be compared now: {}.", name, found.error().message)));
        json::array different;
        for (const auto& [database, key] : found->different)
          different.push_back(json::object{{"database", database}, {"key", printable(key)}});
        call->reply(json::object{{"same", found->same},
                                 {"changing", found->changing},
                                 {"left_behind", found->left_behind},
                                 {"different", std::move(different)},
                                 {"next", next_json(found->next)}});
      });
  return {};
}

Schema inspection_schema() {
  using namespace schema;
  const Schema texts = array(text());
  const Schema shard = object({{"primary", text()},
                               {"replicas", integer()},
                               {"slots", integer()},
                               {"keys", integer()},
                               {"used_memory", integer()}});
  const Schema right = object({{"command", text()},
                               {"purpose", text()},
                               {"needed", boolean(), "Otherwise only a convenience depends on it."},
                               {"granted", boolean().nullable(), "Null if the login may not run ACL DRYRUN."}});
  return object({{"product", text()},
                 {"is_redoubt", boolean()},
                 {"is_cluster", boolean()},
                 {"shards", array(shard)},
                 {"databases", array(object({{"database", integer()}, {"keys", integer()}}))},
                 {"users", texts.nullable()},
                 {"settings", map(text()), "Those that are copied."},
                 {"modules", texts},
                 {"indexes", texts},
                 {"lacking_commands", texts, "Those that it has run, and that Redoubt lacks."},
                 {"rights", array(right)},
                 {"obstacles", texts, "What would stop the copy or the cut-over."},
                 {"remarks", texts}})
      .named("SourceInspection");
}

}  // namespace

void add_source_survey_routes(RouteTable& routes, const Context& context) {
  using namespace schema;
  const Field from = optional("from", text(), "The last answer's next.");
  const Field next{"next", text().nullable(), "Null once every key has been seen."};
  routes.add(
      {.method = "POST",
       .path = "/sources/inspection",
       .id = "inspectSource",
       .summary = "Report what a live source holds and needs.",
       .role = Role::kOperator,
       .body = object({{"source", source_schema()}, optional("node", address(), "One that is going to copy it.")}),
       .reply = inspection_schema(),
       .only_asks = true,
       .handler = bind_handler(context, inspect_source)});
  routes.add({.method = "POST",
              .path = "/sources/foreign-keys",
              .id = "listForeignKeys",
              .summary = "Look through a stock source for a second, for keys that cannot be copied.",
              .role = Role::kOperator,
              .body = object({{"source", source_schema()}, from}),
              .reply = object({{"examined", integer()},
                               {"count", integer()},
                               {"keys", array(object({{"database", integer()}, {"key", text()}, {"type", text()}})),
                                "The first hundred."},
                               next})
                           .named("ForeignKeys"),
              .only_asks = true,
              .handler = bind_handler(context, list_foreign_keys)});
  routes.add({.method = "POST",
              .path = "/groups/{name}/comparison",
              .id = "compareWithSource",
              .summary = "Compare a group's keys with its source's for a second.",
              .role = Role::kOperator,
              .body = object({from}),
              .reply = object({{"same", integer()},
                               {"changing", integer(), "Those that were written too often to be compared."},
                               {"left_behind", integer()},
                               {"different", array(object({{"database", integer()}, {"key", text()}}))},
                               next})
                           .named("Comparison"),
              .only_asks = true,
              .handler = bind_handler(context, compare_with_source)});
}

}  // namespace redoubt::clusterd
