// One run of a command that talks to the API: its arguments, and the ways to show, ask and wait.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/framework/api.h"
#include "cli/framework/output.h"
#include "common/base/time.h"

namespace redoubt::cli {

enum class Risk {
  kNone,
  kDisruptive,   // Asks first on a terminal.
  kDestructive,  // Elsewhere too it needs --yes.
};

class Session {
 public:
  using Printer = std::function<void(const json::value&)>;

  Session(const Arguments& given, Api client) : arguments(given), api(std::move(client)) {}

  // Prints JSON with --json, and otherwise what `for_people` makes of it.
  void show(const json::value& value, const Printer& for_people) const;
  Outcome show_get(const std::string& path, const Printer& for_people) const;
  Outcome show_list(const std::string& path, const std::vector<Column>& columns, std::size_t most = -1) const;
  // A line about work under way, kept out of --json's output.
  void say(std::string_view line) const;

  // Those of `options` that were given, as a request's fields: --down-after-ms becomes down_after_ms.
  json::object fields(const std::vector<Option>& options) const;
  Outcome confirm(Risk risk) const;
  // Honours --dry-run, asks if need be, sends the request, waits for its job unless --no-wait, and shows the result.
  // A plan of moves that it has shown, or that --plan names, is the plan that runs.
  Outcome change(const Request& request, Risk risk, const Printer& for_people) const;

  // Yields the job once it has ended, however it ended.
  Result<json::value, Failure> wait_for_job(json::value job) const;
  // Sends the request, and if it starts a job, fails unless that succeeds.
  Outcome complete(const Request& request) const;
  // Repeats the request until `condition` holds for its reply, and yields that. It waits for a daemon that does not
  // answer too, and gives up after --timeout seconds.
  Result<json::value, Failure> wait_for(const Request& request, std::string_view what,
                                        const std::function<bool(const json::value&)>& condition) const;
  // For a request that does no harm if it runs twice.
  Result<json::value, Failure> send_patiently(const Request& request) const;
  Result<json::value, Failure> wait_for_group(const std::string& name, std::string_view what,
                                              const std::function<bool(const json::value&)>& condition) const;

  const Arguments& arguments;
  const Api api;
};

// Adapts a function of a Session to Command::run.
std::function<Outcome(const Arguments&)> with_session(std::function<Outcome(const Session&)> run);

Outcome outcome_of_job(const json::value& job);
void print_job(const json::value& job);
bool is_healthy(const json::value& group);

inline const Option kDryRun = flag("--dry-run", "Say what would happen, and change nothing.");
inline const Option kPlan = text("--plan", "The id from a dry run. Runs exactly that plan, unless it is outdated.");
inline const Option kNoWait = flag("--no-wait", "Start the job, and do not wait for it.");
inline const Option kTimeout = integer("--timeout", "Seconds to wait for a group to be in sync. The default is 600.");

}  // namespace redoubt::cli
