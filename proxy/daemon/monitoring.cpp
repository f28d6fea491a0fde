#include "proxy/daemon/monitoring.h"

#include "common/base/text.h"
#include "common/base/version.h"
#include "common/http/exposition.h"

namespace redoubt::proxy {
namespace {

std::string with_cause(const std::string& fault, const std::string& cause) {
  return escape_controls(cause.empty() ? fault : fault + ": " + cause);
}

}  // namespace

std::vector<std::string> health_faults(const Proxy::Status& status) {
  if (status.draining) return {"draining"};
  if (status.groups.empty()) return {with_cause("no routes", status.trouble)};
  std::vector<std::string> faults;
  for (const Proxy::GroupStatus& group : status.groups) {
    if (group.slots == 0 || group.primary) continue;
    faults.push_back(with_cause("no link to the primary of " + group.name, group.trouble));
  }
  return faults;
}

std::string render_metrics(const Observation& seen) {
  using http::label;
  const Proxy::Status& status = seen.status;
  const Stats& stats = seen.stats;
  http::Exposition out;
  out.add("proxy_info", "The group or cluster that the proxy serves, and its release.",
          label("name", seen.name) + "," + label("version", version()), 1);
  out.add("proxy_healthy", "Whether the health check passes.", "", health_faults(status).empty());
  out.add("proxy_draining", "Whether the proxy is shutting down.", "", status.draining);
  out.add("proxy_sentinels_reached", "Sentinels that the proxy has a link to.", "", seen.sentinels_reached);
  for (const Proxy::GroupStatus& group : status.groups) {
    const std::string labels = label("group", group.name);
    out.add("proxy_group_up", "Whether the proxy has a link to the group's primary.", labels,
            group.primary.has_value());
    out.add("proxy_group_slots", "Slots that the proxy routes to the group.", labels, group.slots);
  }
  out.add("proxy_clients", "Connected clients.", "", status.clients);
  out.add("proxy_clients_limit", "The most clients that the proxy takes.", "", seen.max_clients);
  out.add("proxy_clients_waiting", "Clients with a request that no primary has taken yet.", "", status.waiting_clients);
  out.add("proxy_buffer_bytes", "Memory in clients' requests and replies.", "", status.buffer_bytes);
  out.add("proxy_clients_accepted_total", "Clients accepted.", "", stats.accepted);
  out.add("proxy_clients_rejected_total", "Clients refused for maxclients.", "", stats.rejected);
  for (std::size_t cause = 0; cause < kCloseCauseNames.size(); ++cause) {
    out.add("proxy_clients_closed_total", "Clients that the proxy closed.", label("cause", kCloseCauseNames[cause]),
            stats.closed[cause]);
  }
  out.add("proxy_requests_total", "Requests from clients.", "", stats.requests);
  out.add("proxy_replica_reads_total", "Reads sent to a replica.", "", stats.replica_reads);
  out.add("proxy_resumes_total", "Sessions resumed after a broken link.", "", stats.resumes);
  out.add("proxy_stored_replies_total", "Requests that had run before a link broke, and got their stored reply.", "",
          stats.stored_replies);
  out.add("proxy_requests_resent_total", "Requests sent again, having been refused or cut off.", "", stats.resent);
  out.add("proxy_request_timeouts_total", "Requests that got an error for want of a primary.", "", stats.timeouts);
  return out.text();
}

}  // namespace redoubt::proxy
