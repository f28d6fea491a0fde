#include "cli/commands/commands.h"

#include <boost/json/serialize.hpp>

#include "cli/backup/operations.h"
#include "cli/backup/restore_job.h"
#include "cli/framework/api.h"
#include "cli/framework/local_host.h"
#include "cli/framework/tls.h"

namespace redoubt::cli {
namespace {

const Option kGroup = text("--group", "A group's name.");
const Option kCluster = text("--cluster", "A cluster's name.");
const Option kNode = text("--node", "The host:port of a server outside any fleet.");
const Option kTls = flag("--tls", "Reach the nodes over TLS, with --cacert, --cert and --key.");

Outcome refuse_json(const Arguments& arguments) {
  if (arguments.has("--json")) return Failure(Exit::kUsage, "this command has no JSON output");
  return {};
}

Result<Selection, Failure> selection_of(const Arguments& arguments, int least) {
  TRY(refuse_json(arguments));
  Selection selection{arguments.text(kGroup.name), arguments.text(kCluster.name), arguments.text(kNode.name)};
  const int given = !selection.group.empty() + !selection.cluster.empty() + !selection.node.empty();
  if (given < least || given > 1) return Failure(Exit::kUsage, "give one of --group, --cluster and --node");
  const std::optional<OwnFleet> own = selection.node.empty() ? find_own_fleet(arguments) : std::nullopt;
  if (own) selection.password = own->password;
  if (own || arguments.has(kTls.name)) selection.tls = TRY(load_tls(arguments));
  return selection;
}

// A failure of the API keeps its own exit status.
Outcome with_topology(const Arguments& arguments, const std::function<Status(const FetchTopology&)>& operation) {
  Exit code = Exit::kFailed;
  const Status done = operation([&]() -> Result<std::string> {
    const Result<Api, Failure> api = Api::of(arguments);
    const Result<json::value, Failure> topology = api ? api->get("/topology") : api.error();
    if (topology) return json::serialize(*topology);
    code = topology.error().code;
    return Error{topology.error().message};
  });
  return done ? Outcome() : Failure(code, done.error().message);
}

Outcome back_up(const Arguments& arguments) {
  const std::optional<std::int64_t> keep = arguments.integer("--keep");
  if (keep && *keep < 1) return Failure(Exit::kUsage, "--keep must be at least 1");
  const BackupOptions options{arguments.text("directory"), TRY(selection_of(arguments, 0)),
                              static_cast<std::size_t>(keep.value_or(0)), arguments.text("--ship")};
  return with_topology(arguments, [&](const FetchTopology& fetch) { return take_backup(options, fetch); });
}

Outcome restore_from_files(const Arguments& arguments) {
  for (const Option& option : restore_job_options()) {
    if (!arguments.has(option.name)) continue;
    return Failure(Exit::kUsage, fmt::format("{} is for the cluster daemon's backups, so it takes no path. Files are "
                                             "restored into --group, --cluster or --node",
                                             option.name));
  }
  const RestoreOptions options{arguments.texts("path"), arguments.text("--from"), TRY(selection_of(arguments, 1))};
  return with_topology(arguments, [&](const FetchTopology& fetch) { return restore_backup(options, fetch); });
}

Outcome restore(const Arguments& arguments) {
  if (arguments.has("path")) return restore_from_files(arguments);
  for (const Option& option : {kGroup, kCluster, kNode, kTls}) {
    if (!arguments.has(option.name)) continue;
    return Failure(Exit::kUsage, fmt::format("{} needs the path of a backup. The cluster daemon's backups are "
                                             "restored with --from and --into",
                                             option.name));
  }
  if (!arguments.has("--into") || (!arguments.has("--from") && !arguments.has("--backup"))) {
    return Failure(Exit::kUsage, "give --into, and --from or --backup; or the path of a backup");
  }
  if (arguments.has("--at") && arguments.has("--backup")) return Failure(Exit::kUsage, "give either --at or --backup");
  if (arguments.has("--replace") && !arguments.has("--match")) {
    return Failure(Exit::kUsage, "--replace goes with --match. To put every key back, give --match '*'");
  }
  return with_session(run_restore_job)(arguments);
}

Outcome check(const Arguments& arguments) {
  TRY(refuse_json(arguments));
  const Status checked = check_data(arguments.text("path"), arguments.has("--repair"));
  return checked ? Outcome() : Failure(checked.error());
}

}  // namespace

void add_backup_commands(Commands& commands) {
  commands.push_back({"backup",
                      "Copy every group's data, or the chosen ones', from replicas into a directory.",
                      {required(text("directory", "Where backups are kept.")), kGroup, kCluster, kNode, kTls,
                       integer("--keep", "Keep only this many backups."),
                       text("--ship", "A shell command to run afterwards, given the backup as $REDOUBT_BACKUP.")},
                      "redoubt backup /var/backups/redoubt --keep 7",
                      back_up});
  commands.push_back(
      {"restore", "Restore a moment from the cluster daemon's backups, or fill an empty group or cluster from files.",
       concatenated(
           {{text("--from", "What was backed up: NAME, group/NAME, cluster/NAME or an archive's id.")},
            restore_job_options(),
            {texts("path",
                   "A backup, an RDB file, or the RDB files of several shards, for --group, --cluster or --node."),
             kGroup, kCluster, kNode, kTls}}),
       "redoubt restore --from shop --at 14:02 --into rescue\n"
       "  redoubt restore /var/backups/redoubt/20270301T020000.000Z --cluster shop",
       restore});
  commands.push_back(
      {"check",
       "Verify an RDB file, an AOF or a backup.",
       {required(text("path", "The file or directory.")), flag("--repair", "Cut a torn end off an AOF.")},
       "redoubt check data/appendonlydir --repair",
       check});
}

}  // namespace redoubt::cli
