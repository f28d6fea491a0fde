// `redoubt import`. The fleet keeps the state, so running it again goes on from wherever it stopped.
#include <unistd.h>

#include <algorithm>

#include "cli/apply/present_fleet.h"
#include "cli/commands/commands.h"
#include "cli/commands/group_settings.h"
#include "cli/commands/node_settings.h"
#include "cli/commands/sources.h"
#include "cli/import/checks.h"
#include "common/base/split.h"
#include "common/topology/group.h"

namespace redoubt::cli {
namespace {

constexpr std::int64_t kComparedByDefault = 100'000;

const Option kName =
    required(text("name", "The group or cluster to make. Without a source, the stock group to replace."));
const Option kImportNodes = texts("nodes", "Each node's host:port. Without them, spares are chosen.");
const Option kImportSize = integer("--size", "The nodes of each group that is made of spares. The default is 3.");
const Option kImportGroups = text("--groups", "For a cluster, in place of spares: empty groups, as NAME,NAME,...");
const Option kImportSettings = texts("--set", "NAME=VALUE: a setting for every node, as in group config.");
const Option kStandby = flag("--standby", "Stop before the cut-over, and go on following.");
const Option kCompare =
    integer("--compare", "About how many keys of each group to compare; 0 is none. The default is 100000.");

struct Destination {
  std::string path;
  std::vector<std::string> groups;
};

Result<std::optional<json::value>, Failure> get_if_exists(const Session& session, const std::string& path) {
  Result<json::value, Failure> found = session.send_patiently({"GET", path});
  if (found) return std::optional(found.take());
  if (found.error().status == 404) return std::optional<json::value>();
  return found.error();
}

Destination destination_of(const json::value& follower) {
  const json::value* groups = follower.as_object().if_contains("groups");
  if (groups == nullptr) return {path_to("/groups", field(follower, "name")), {field(follower, "name")}};
  Destination cluster{path_to("/clusters", field(follower, "name"))};
  for (const json::value& group : groups->as_array()) cluster.groups.push_back(text_of(group));
  return cluster;
}

class Import {
 public:
  Import(const Session& session, json::object source) : session_(session), source_(std::move(source)) {}

  Outcome run() {
    if (!source_.contains("users")) source_["users"] = "all";
    std::optional<json::value> earlier = TRY(find_earlier());
    const auto is_done = [&] { return earlier && !earlier->as_object().contains("source"); };
    // The old servers may be gone by now, so they are asked only if their addresses do not settle it.
    if (!is_done()) {
      survey_ = TRY(survey_source(session_, source_));
      earlier = TRY(find_earlier());
    }
    if (is_done()) {
      session_.say(fmt::format("{} has been imported already, and takes writes.", name_));
      return {};
    }
    if (is_dry_run_ || !arguments_.has("--json")) session_.show(survey_, print_survey);
    TRY(check_survey(survey_, source_.contains("leave_behind")));
    // The way back needs a source that can be copied over, so keys stay behind only if there are any.
    if (survey_["foreign_keys"].at("count") == 0 && survey_["foreign_keys"].at("examined") != 0 &&
        survey_["indexes"].as_array().empty())
      source_.erase("leave_behind");
    if (survey_["is_redoubt"] == false && !survey_["indexes"].as_array().empty()) source_["leave_behind"] = true;
    if (is_dry_run_) return earlier ? Outcome() : rehearse();
    if (!arguments_.has(kStandby.name) && isatty(STDIN_FILENO) == 0) TRY(session_.confirm(Risk::kDestructive));

    const Destination destination =
        destination_of(earlier ? TRY(resume(*earlier)) : TRY(session_.api.send(TRY(beginning()))));
    TRY(await_copy(session_, destination.groups));
    session_.say("The copy is complete, and follows the source's writes.");
    const std::int64_t most = arguments_.integer(kCompare.name).value_or(kComparedByDefault);
    if (most > 0) TRY(compare_sides(session_, destination.groups, most));
    if (!arguments_.has(kStandby.name)) return cut_over(destination);
    return session_.show_get(destination.path, [&](const json::value& follower) {
      print_line(fmt::format("To take the writes over, run `redoubt {} cutover {}`.",
                             is_cluster() ? "cluster" : "group", field(follower, "name")));
    });
  }

 private:
  bool is_cluster() const { return survey_.at("is_cluster") == true; }

  // What an earlier run has made: whatever follows a source under this name, or has been cut over from this source.
  Result<std::optional<json::value>, Failure> find_earlier() const {
    for (const std::string& path :
         {path_to("/groups", name_ + ".import"), path_to("/clusters", name_), path_to("/groups", name_)}) {
      const std::optional<json::value> found = TRY(get_if_exists(session_, path));
      if (!found) continue;
      if (found->as_object().contains("source")) return found;
      bool was_imported = false;
      for (const std::string& name : destination_of(*found).groups) {
        const json::value group = TRY(session_.api.get(path_to("/groups", name)));
        const json::value* former = group.as_object().if_contains("former_source");
        if (former != nullptr && is_former_source(*former)) return found;
        was_imported |= former != nullptr;
      }
      if (was_imported && !survey_.empty() && is_cluster() == found->as_object().contains("groups"))
        return Failure(error("{} was imported from another source, and takes writes. Choose another name", name_));
    }
    return std::optional<json::value>();
  }

  bool is_former_source(const json::value& former) const {
    const auto is_its_server = [&](const json::value& address) {
      return former.at("address") == address || lists(former, "servers", address);
    };
    if (source_.contains("address") ? is_its_server(source_.at("address"))
                                    : has_same_name(former, has_flag(former, "replaced")))
      return true;
    return !survey_.empty() && std::ranges::any_of(survey_.at("shards").as_array(), [&](const json::value& shard) {
      return is_its_server(shard.at("primary"));
    });
  }

  // Many deployments use one name, so it counts only at the same sentinels. With none given, those are this fleet's.
  bool has_same_name(const json::value& known, bool is_supervised) const {
    const json::value* name = known.as_object().if_contains("name");
    if (name == nullptr || !source_.contains("name") || *name != source_.at("name")) return false;
    if (!source_.contains("sentinels")) return is_supervised;
    return std::ranges::any_of(source_.at("sentinels").as_array(),
                               [&](const json::value& sentinel) { return lists(known, "sentinels", sentinel); });
  }

  Result<json::value, Failure> resume(const json::value& earlier) const {
    const Destination destination = destination_of(earlier);
    const json::value first = TRY(session_.api.get(path_to("/groups", destination.groups.front())));
    const json::value* following = first.as_object().if_contains("following");
    const bool is_same_name = following != nullptr && has_same_name(*following, !following->at("replaces").is_null());
    if (!is_same_name && find_by(survey_.at("shards"), "primary", field(earlier, "source")) == nullptr) {
      return Failure(error("{} copies another source, {}. `redoubt {} follow` changes that", name_,
                           field(earlier, "source"), is_cluster() ? "cluster" : "group"));
    }
    const bool is_as_asked = following != nullptr && following->at("state") != "down" &&
                             (is_same_name || !source_.contains("name")) &&
                             following->at("leave_behind") == source_.contains("leave_behind") &&
                             following->at("users") == source_.at("users");
    if (is_as_asked) return earlier;
    return session_.api.send({"PUT", destination.path + "/source", {{"source", source_}}});
  }

  // A cluster is made first and given its source next, so an earlier run may have left an empty one.
  Result<Request, Failure> beginning() const {
    const std::string path = path_to("/clusters", name_);
    if (!is_cluster() || !TRY(get_if_exists(session_, path))) return creation();
    return Request{"PUT", path + "/source", {{"source", source_}}};
  }

  Result<Request, Failure> creation() const {
    const bool names_members = arguments_.has(is_cluster() ? kImportGroups.name : kImportNodes.name);
    if (arguments_.has(is_cluster() ? kImportNodes.name : kImportGroups.name)) {
      return Failure(Exit::kUsage, is_cluster() ? "the source is a cluster: give --groups, or neither, to use spares"
                                                : "the source is not a cluster: give nodes, or neither, to use spares");
    }
    json::object body = session_.fields(concatenated({{kName, kImportNodes, kImportSize}, initial_setting_options()}));
    body["source"] = source_;
    if (!names_members && !body.contains("size")) body["size"] = topology::kDefaultGroupSize;
    if (arguments_.has(kImportSettings.name))
      body["settings"] = TRY(read_settings(arguments_.texts(kImportSettings.name)));
    if (arguments_.has(kImportGroups.name)) {
      const std::string list = arguments_.text(kImportGroups.name);
      json::array& groups = body["groups"].emplace_array();
      for (const std::string_view group : split(list, ',')) groups.emplace_back(trim(group));
    }
    return Request{"POST", is_cluster() ? "/clusters" : "/groups", std::move(body)};
  }

  Outcome rehearse() const {
    Request request = TRY(beginning());
    request.path = with_query(request.path, "dry_run", "true");
    for (const json::value plan = TRY(session_.api.send(request));
         const json::value& effect : plan.at("effects").as_array())
      session_.say(text_of(effect));
    return {};
  }

  Outcome cut_over(const Destination& destination) const {
    session_.say("The cut-over pauses the source's writes, and then fences it for good.");
    TRY(session_.confirm(Risk::kDestructive));
    Result<json::value, Failure> reply = session_.api.send({"POST", destination.path + "/cutover"});
    // The daemon may have died on either side of the point of no return.
    for (int tries = 0; tries < 3 && !reply && reply.error().code == Exit::kUnavailable; ++tries) {
      const std::optional<json::value> now = TRY(find_earlier());
      if (now)
        reply = now->as_object().contains("source") ? session_.api.send({"POST", destination.path + "/cutover"}) : *now;
    }
    if (!reply) return reply.error();
    session_.show(*reply, [&](const json::value& follower) {
      print_line(fmt::format("{} {} takes the writes.", is_cluster() ? "Cluster" : "Group", field(follower, "name")));
      print_cutover(follower);
      const bool kept_name = !is_cluster() && field(follower, "name") != destination.groups.front();
      print_line(kept_name ? "Its Sentinel clients have been moved to it." : "Point the applications at it.");
    });
    return {};
  }

  const Session& session_;
  const Arguments& arguments_ = session_.arguments;
  const std::string name_ = arguments_.text(kName.name);
  const bool is_dry_run_ = arguments_.has(kDryRun.name);
  json::object source_;
  json::object survey_;
};

}  // namespace

void add_import_command(Commands& commands) {
  commands.push_back(
      {"import", "Move in from a live Redis or Valkey, or set up a standby of another fleet.",
       concatenated({{kName, kImportNodes},
                     source_options(),
                     {kImportSize, kImportGroups, kImportSettings},
                     initial_setting_options(),
                     {kStandby, kCompare, kDryRun}}),
       "redoubt import orders --source-sentinels 10.1.0.1:26379,10.1.0.2:26379 --dry-run",
       with_session([](const Session& session) -> Outcome {
         return Import(session, TRY(read_source(session.arguments, session.arguments.text(kName.name)))).run();
       })});
}

}  // namespace redoubt::cli
