#include "clusterd/routes/job_routes.h"

#include "clusterd/api/call.h"
#include "clusterd/fleet/fleet.h"
#include "clusterd/routes/cluster_routes.h"
#include "clusterd/routes/job_views.h"
#include "common/base/random.h"

namespace redoubt::clusterd {
namespace {

using topology::SteerJob;

constexpr std::int64_t kLongestWait = 300;

topology::JobId job_named_by(const Call& call) { return {call.parameter("id")}; }

}  // namespace

topology::JobId new_job_id() {
  constexpr std::uint64_t kTiebreaks = 1000;
  return {fmt::format("{}{:03}", count_of(wall_now()), random_seed() % kTiebreaks)};
}

Jobs::Jobs(net::EventLoop& loop, Fleet& fleet, NodeLinks& links)
    : loop_(loop), fleet_(fleet), links_(links), runner_(loop, fleet) {}

void Jobs::add_routes(RouteTable& routes) {
  add_cluster_routes(routes, {loop_, fleet_, links_, *this});
  routes.add({.method = "GET",
              .path = "/jobs",
              .id = "listJobs",
              .summary = "List the jobs under way and the latest finished ones, newest first.",
              .reply = schema::page(job_schema()),
              .paged = true,
              .handler = [this](const CallPtr& call) -> Outcome {
                json::array items;
                for (const topology::Job& job : fleet_.topology().jobs) {
                  items.push_back(job_json(fleet_.topology(), job, runner_.progress(job)));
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
              .handler = [this](const CallPtr& call) { return get_job(call); }});
  routes.add({.method = "PATCH",
              .path = "/jobs/{id}",
              .id = "limitJob",
              .summary = "Change a job's bandwidth limit.",
              .role = Role::kOperator,
              .body = schema::object({{"max_bytes_per_second", schema::integer(), "0 is no limit."}}),
              .reply = job_schema(),
              .handler = [this](const CallPtr& call) {
                const auto limit = static_cast<std::uint64_t>(*call->integer("max_bytes_per_second"));
                return change_job(call, topology::LimitJob{job_named_by(*call), limit});
              }});
  const auto add_order = [&](std::string_view path, std::string_view id, std::string_view summary,
                             SteerJob::Order order) {
    routes.add({.method = "POST",
                .path = path,
                .id = id,
                .summary = summary,
                .role = Role::kOperator,
                .reply = job_schema(),
                .handler = [this, order](const CallPtr& call) {
                  return change_job(call, SteerJob{job_named_by(*call), order});
                }});
  };
  add_order("/jobs/{id}/pause", "pauseJob", "Pause a job where it is.", SteerJob::Order::kPause);
  add_order("/jobs/{id}/resume", "resumeJob", "Resume a paused job.", SteerJob::Order::kResume);
  add_order("/jobs/{id}/cancel", "cancelJob", "Cancel a job; slots that have moved stay moved.",
            SteerJob::Order::kCancel);
}

void Jobs::reply_job(Call& call, const topology::JobId& id) const {
  const topology::Job* job = fleet_.topology().jobs.find(id);
  if (job == nullptr) return call.fail(not_found(fmt::format("there is no job {}", printable(id.text))));
  call.reply(job_json(fleet_.topology(), *job, runner_.progress(*job)));
}

Outcome Jobs::get_job(const CallPtr& call) {
  const topology::JobId id = job_named_by(*call);
  const Seconds wait(call->integer("wait").value_or(0));
  const auto settled = [this, id, wait] {
    const topology::Job* job = fleet_.topology().jobs.find(id);
    return job == nullptr || job->finished() || wait == Seconds(0);
  };
  fleet_.await(settled, wait, [this, call, id](bool) { reply_job(*call, id); });
  return {};
}

Outcome Jobs::change_job(const CallPtr& call, topology::Change change) {
  fleet_.propose(call, std::move(change), [this, call] { reply_job(*call, job_named_by(*call)); });
  return {};
}

}  // namespace redoubt::clusterd
