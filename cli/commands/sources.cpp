#include "cli/commands/sources.h"

#include <algorithm>
#include <cstdlib>

#include "cli/commands/commands.h"
#include "cli/commands/tables.h"
#include "common/base/split.h"

namespace redoubt::cli {
namespace {

const Option kSourceAddress =
    text("--source", "A server, or any server of a cluster. REDOUBT_SOURCE_USER and REDOUBT_SOURCE_PASSWORD log in.");
const Option kSourceSentinels = text("--source-sentinels", "In place of --source: HOST:PORT,HOST:PORT,...");
const Option kSourceName = text("--source-name", "What the sentinels call it, if that is another name.");
const Option kCopiedUsers = choice("--users", {"all", "missing", "none"}, "Which of the source's users to copy.");
const Option kLeaveBehind = flag("--leave-behind", "Pass over keys of types that Redoubt lacks.");
const Option kForceCutover = flag("--force", "Go ahead without the source, and perhaps without some of its data.");
const Option kForceFollow = flag("--force", "Stop taking writes, and set aside those that the source lacks.");

// The same commands serve both.
struct FollowerKind {
  Option name;
  std::string_view collection;
  void (*print)(const json::value&);

  std::string path(const Session& session, std::string_view rest) const {
    return path_to(collection, session.arguments.text(name.name), rest);
  }
};
const FollowerKind kOfGroup{required(text("group", "The group's name.")), "/groups", print_group};
const FollowerKind kOfCluster{required(text("cluster", "The cluster's name.")), "/clusters", print_cluster};

Outcome cut_over(const FollowerKind& kind, const Session& session) {
  const json::object body = session.fields({kForceCutover});
  return session.change({"POST", kind.path(session, "/cutover"), body},
                        body.empty() ? Risk::kDisruptive : Risk::kDestructive, [&](const json::value& follower) {
                          kind.print(follower);
                          print_cutover(follower);
                        });
}

Outcome follow(const FollowerKind& kind, const Session& session) {
  if (!names_a_source(session.arguments)) return Failure(Exit::kUsage, "give --source, or --source-sentinels");
  json::object body = session.fields({kForceFollow});
  const Risk risk = body.empty() ? Risk::kDisruptive : Risk::kDestructive;
  body["source"] = TRY(read_source(session.arguments, session.arguments.text(kind.name.name)));
  return session.change({"PUT", kind.path(session, "/source"), body}, risk, kind.print);
}

// The first group has the record of every fence, and each group names a primary of the source.
Outcome await_lifting(const Session& session, const std::vector<std::string>& groups) {
  const auto is_lifted = [&](const json::value& first) {
    const json::value* following = first.as_object().if_contains("following");
    const json::value* fenced = following != nullptr ? following->as_object().if_contains("fenced") : nullptr;
    if (fenced == nullptr || fenced->as_array().empty()) return true;
    return std::ranges::all_of(groups, [&](const std::string& name) {
      const Result<json::value, Failure> group = session.api.get(path_to("/groups", name));
      return group && !(group->as_object().contains("source") && lists(*following, "fenced", group->at("source")));
    });
  };
  const json::value first = TRY(session.wait_for_group(groups.front(), "the source's fence to be lifted", is_lifted));
  const json::value* following = first.as_object().if_contains("following");
  const json::value* unsaved = following != nullptr ? following->as_object().if_contains("unsaved") : nullptr;
  for (const json::value& server : unsaved != nullptr ? unsaved->as_array() : json::array())
    print_line(
        fmt::format("{} could not write its config file, so a restart may fence it again. Keep this side until it can.",
                    text_of(server)));
  return {};
}

Outcome hand_back(const FollowerKind& kind, const Session& session) {
  std::vector<std::string> groups;
  TRY(session.change({"POST", kind.path(session, "/handback")}, Risk::kDisruptive, [&](const json::value& follower) {
    const json::value* shards = follower.as_object().if_contains("groups");
    for (const json::value& name : shards != nullptr ? shards->as_array() : json::array(1, follower.at("name")))
      groups.push_back(text_of(name));
  }));
  if (groups.empty()) return {};
  const std::string& group = groups.front();
  // A long copy goes on after the answer.
  const auto is_under_way = [](const json::value& seen) {
    const json::value* following = seen.as_object().if_contains("following");
    return following != nullptr && following->at("state") == "handing_back";
  };
  json::value seen = TRY(session.api.get(path_to("/groups", group)));
  while (is_under_way(seen)) {
    const auto later = session.wait_for_group(group, "the copy back", std::not_fn(is_under_way));
    seen = later ? *later : TRY(session.api.get(path_to("/groups", group)));
  }
  if (!seen.as_object().contains("following"))
    return Failure(error("the writes were not handed back; `redoubt events` says why"));
  TRY(await_lifting(session, groups));
  print_line("The source takes writes again, and this side copies it. Point the applications back at it.");
  return {};
}

Outcome forget_source(const FollowerKind& kind, const Session& session) {
  return session.change({"DELETE", kind.path(session, "/former-source")}, Risk::kDestructive, kind.print);
}

std::string describe_following(const json::value& following) {
  const json::value& state = following.at("state");
  const json::value& lag = following.at("lag_ms");
  const std::string behind = lag.is_null() ? "" : fmt::format(", {} ms behind", text_of(lag));
  if (state == "down") return fmt::format("the link is down{}: {}", behind, field(following, "cause"));
  if (state == "copying") return fmt::format("it has received {}", as_bytes(following.at("copied_bytes")));
  if (state == "following") return "following" + behind;
  if (state == "connecting") return "connecting";
  return state == "cutting_over" ? "a cut-over is under way" : "the writes are being handed over to it";
}

}  // namespace

std::vector<Option> source_options() {
  return {kSourceAddress, kSourceSentinels, kSourceName, kCopiedUsers, kLeaveBehind};
}

bool names_a_source(const Arguments& arguments) {
  return arguments.has(kSourceAddress.name) || arguments.has(kSourceSentinels.name) || arguments.has(kSourceName.name);
}

void add_source_login(json::object& source) {
  constexpr std::pair<const char*, const char*> kLogins[] = {{"REDOUBT_SOURCE_USER", "user"},
                                                             {"REDOUBT_SOURCE_PASSWORD", "password"},
                                                             {"REDOUBT_SOURCE_SENTINEL_USER", "sentinel_user"},
                                                             {"REDOUBT_SOURCE_SENTINEL_PASSWORD", "sentinel_password"}};
  for (const auto& [variable, key] : kLogins) {
    if (const char* value = std::getenv(variable)) source[key] = value;
  }
}

Result<json::object, Failure> read_source(const Arguments& arguments, const std::string& name) {
  json::object source;
  if (arguments.has(kSourceAddress.name)) {
    if (arguments.has(kSourceSentinels.name) || arguments.has(kSourceName.name)) {
      return Failure(Exit::kUsage, "give either --source, or --source-sentinels and --source-name");
    }
    source["address"] = arguments.text(kSourceAddress.name);
  } else {
    source["name"] = arguments.has(kSourceName.name) ? arguments.text(kSourceName.name) : name;
  }
  if (arguments.has(kSourceSentinels.name)) {
    const std::string list = arguments.text(kSourceSentinels.name);
    json::array& sentinels = source["sentinels"].emplace_array();
    for (const std::string_view address : split(list, ',')) sentinels.emplace_back(trim(address));
  }
  if (arguments.has(kCopiedUsers.name)) source["users"] = arguments.text(kCopiedUsers.name);
  if (arguments.has(kLeaveBehind.name)) source["leave_behind"] = true;
  add_source_login(source);
  return source;
}

bool lists(const json::value& holder, std::string_view array, const json::value& item) {
  const json::value* items = holder.as_object().if_contains(array);
  return items != nullptr && std::ranges::count(items->as_array(), item) > 0;
}

void print_sources(const json::value& group) {
  const json::object& fields = group.as_object();
  if (fields.contains("source")) {
    const json::value* following = fields.if_contains("following");  // An older daemon has none.
    print_line(fmt::format("It copies {} until its cut-over{}.", field(group, "source"),
                           following != nullptr ? "; " + describe_following(*following) : ""));
  }
  if (const json::value* former = fields.if_contains("former_source")) {
    const json::value& state = former->at("state");
    const std::string_view how = state == "unfenced"               ? "is not fenced"
                                 : state != "following"            ? "is fenced, and does not follow it"
                                 : former->at("connected") == true ? "follows it"
                                                                   : "has been told to follow it, but is not connected";
    print_line(fmt::format("Its former source {} {}.", field(*former, "address"), how));
  }
  for (const json::value& standby : fields.contains("standbys") ? fields.at("standbys").as_array() : json::array()) {
    print_line(fmt::format("Group {} at {} copies it: {}.", field(standby, "group"), field(standby, "address"),
                           standby.at("state") == "copying"
                               ? "a full copy is under way"
                               : fmt::format("at most {} behind", as_bytes(standby.at("lag_bytes")))));
  }
}

void print_cutover(const json::value& follower) {
  const json::value* cutover = follower.as_object().if_contains("cutover");
  if (cutover == nullptr) return;
  if (!cutover->at("paused_ms").is_null())
    print_line(fmt::format("Writes paused for {} ms, and none was lost.", field(*cutover, "paused_ms")));
  if (!cutover->at("may_lose").is_null()) print_line(fmt::format("It may lack {}.", field(*cutover, "may_lose")));
  for (const json::value& note : cutover->at("notes").as_array()) print_line(text_of(note));
}

void add_source_commands(Commands& commands) {
  struct Wording {
    std::string_view path;
    std::string_view example;
  };
  const auto add = [&](const Wording& of_group, const Wording& of_cluster, std::string_view summary,
                       const std::vector<Option>& options, Outcome (*run)(const FollowerKind&, const Session&)) {
    for (const auto& [kind, wording] : {std::pair(&kOfGroup, of_group), std::pair(&kOfCluster, of_cluster)}) {
      commands.push_back({wording.path, summary, concatenated({{kind->name}, options, {kDryRun}}), wording.example,
                          with_session([kind = kind, run](const Session& session) { return run(*kind, session); })});
    }
  };
  add({"group follow", "redoubt group follow orders --source 10.1.0.1:6379"},
      {"cluster follow", "redoubt cluster follow shop --source 10.1.0.1:6379"},
      "Copy another source, or the same one afresh.", concatenated({source_options(), {kForceFollow}}), follow);
  add({"group cutover", "redoubt group cutover orders"}, {"cluster cutover", "redoubt cluster cutover shop"},
      "Fence the source and take the writes over, losing nothing.", {kForceCutover}, cut_over);
  add({"group handback", "redoubt group handback orders"}, {"cluster handback", "redoubt cluster handback shop"},
      "Give the writes back to the stock servers that it was imported from.", {}, hand_back);
  add({"group forget-source", "redoubt group forget-source orders --yes"},
      {"cluster forget-source", "redoubt cluster forget-source shop --yes"},
      "Give up the way back to the former source.", {}, forget_source);
}

}  // namespace redoubt::cli
