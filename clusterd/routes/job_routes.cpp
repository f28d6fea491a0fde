#include "clusterd/api/changes.h"
#include "clusterd/history/history_calls.h"
#include "clusterd/routes/job_views.h"
#include "clusterd/routes/routes.h"
#include "common/base/text.h"

namespace redoubt::clusterd {
namespace {

using topology::SteerJob;

constexpr std::int64_t kLongestWait = 300;

topology::JobId job_named_by(const Call& call) { return {call.parameter("id")}; }

ShowEntry show_job(const Context& context) {
  return [&context](const history::Entry& entry) -> Result<json::object> {
    const topology::Topology& topology = context.fleet.topology();
    // The topology's copy is the newer, and has every step.
    const topology::Job* held = topology.jobs.find({entry.name.value_or("")});
    const topology::Job job = held != nullptr ? *held : TRY(history::job_in(entry));
    return context.show_job(job);
  };
}

Outcome list_jobs(const Context& context, const CallPtr& call) {
  constexpr std::uint64_t kAboveTheLog = std::uint64_t{1} << 62;
  HistoryQuery query = TRY(read_history_query(*call, history::Log::kJobs));
  const topology::Topology& topology = context.fleet.topology();
  for (const topology::Job& job : topology.jobs) {
    if (job.finished() && topology.is_upgraded()) continue;
    history::Entry& entry = query.unfinished.emplace_back(history::outline_of(job));
    entry.id = kAboveTheLog + static_cast<std::uint64_t>(parse_integer(job.id.text).value_or(0));
  }
  std::ranges::sort(query.unfinished, {}, &history::Entry::id);
  context.history.search(std::move(query), [&context, call](const HistoryAnswer& answer) {
    reply_history(*call, answer, show_job(context));
  });
  return {};
}

void find_job(const Context& context, const CallPtr& call, const topology::JobId& id) {
  if (context.fleet.topology().jobs.find(id) != nullptr) return context.reply_job(*call, id);
  context.history.search(
      {.log = history::Log::kJobs, .filter = {.name = id.text}}, [&context, call, id](const HistoryAnswer& answer) {
        reply_entry(*call, answer, show_job(context), not_found(fmt::format("there is no job {}", printable(id.text))));
      });
}

Outcome get_job(const Context& context, const CallPtr& call) {
  const topology::JobId id = job_named_by(*call);
  const Seconds wait(call->integer("wait").value_or(0));
  const auto settled = [&context, id, wait] {
    const topology::Job* job = context.fleet.topology().jobs.find(id);
    return job == nullptr || job->finished() || wait == Seconds(0);
  };
  context.fleet.await(settled, wait, [&context, call, id](bool) { find_job(context, call, id); });
  return {};
}

Outcome change_job(const Context& context, const CallPtr& call, topology::Change change) {
  propose_change(context.fleet, call, std::move(change),
                 [&context, call] { context.reply_job(*call, job_named_by(*call)); });
  return {};
}

}  // namespace

void add_job_routes(RouteTable& routes, const Context& context) {
  routes.add({.method = "GET",
              .path = "/jobs",
              .id = "listJobs",
              .summary = "List the jobs under way, and then the finished ones, newest first.",
              .query = history_filters({"kind", job_kind_schema(), "Only those of this kind."}),
              .reply = history_page(job_schema()),
              .paged = true,
              .handler = bind_handler(context, list_jobs)});
  routes.add({.method = "GET",
              .path = "/jobs/{id}",
              .id = "getJob",
              .summary = "Show a job and its progress.",
              .query = {schema::optional("wait", schema::integer(0, kLongestWait),
                                         "Seconds to hold the answer for, until the job ends.")},
              .reply = job_schema(),
              .handler = bind_handler(context, get_job)});
  routes.add({.method = "PATCH",
              .path = "/jobs/{id}",
              .id = "limitJob",
              .summary = "Change a job's bandwidth limit.",
              .role = Role::kOperator,
              .body = schema::object({{"max_bytes_per_second", schema::integer(), "0 is no limit."}}),
              .reply = job_schema(),
              .handler = [&context](const CallPtr& call) {
                const auto limit = static_cast<std::uint64_t>(*call->integer("max_bytes_per_second"));
                return change_job(context, call, topology::LimitJob{job_named_by(*call), limit});
              }});
  const auto add_order = [&](std::string_view path, std::string_view id, std::string_view summary,
                             SteerJob::Order order) {
    routes.add({.method = "POST",
                .path = path,
                .id = id,
                .summary = summary,
                .role = Role::kOperator,
                .reply = job_schema(),
                .handler = [&context, order](const CallPtr& call) {
                  return change_job(context, call, SteerJob{job_named_by(*call), order});
                }});
  };
  add_order("/jobs/{id}/pause", "pauseJob", "Pause a job where it is.", SteerJob::Order::kPause);
  add_order("/jobs/{id}/resume", "resumeJob", "Resume a paused job.", SteerJob::Order::kResume);
  add_order("/jobs/{id}/cancel", "cancelJob", "Cancel a job; what it has finished stays done.",
            SteerJob::Order::kCancel);
}

}  // namespace redoubt::clusterd
