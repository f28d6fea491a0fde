#include "clusterd/api/changes.h"
#include "clusterd/routes/job_views.h"
#include "clusterd/routes/routes.h"

namespace redoubt::clusterd {
namespace {

using topology::SteerJob;

constexpr std::int64_t kLongestWait = 300;

topology::JobId job_named_by(const Call& call) { return {call.parameter("id")}; }

Outcome get_job(const Context& context, const CallPtr& call) {
  const topology::JobId id = job_named_by(*call);
  const Seconds wait(call->integer("wait").value_or(0));
  const auto settled = [&context, id, wait] {
    const topology::Job* job = context.fleet.topology().jobs.find(id);
    return job == nullptr || job->finished() || wait == Seconds(0);
  };
  context.fleet.await(settled, wait, [&context, call, id](bool) { context.reply_job(*call, id); });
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
              .summary = "List the jobs under way and the latest finished ones, newest first.",
              .reply = schema::page(job_schema()),
              .paged = true,
              .handler = [&context](const CallPtr& call) -> Outcome {
                json::array items;
                for (const topology::Job& job : context.fleet.topology().jobs) {
                  items.push_back(job_json(context.fleet.topology(), job, context.jobs.progress(job)));
                }
                call->reply_page(std::move(items), "id", PageOrder::kNewestFirst);
                return {};
              }});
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
  add_order("/jobs/{id}/cancel", "cancelJob", "Cancel a job; slots that have moved stay moved.",
            SteerJob::Order::kCancel);
}

}  // namespace redoubt::clusterd
