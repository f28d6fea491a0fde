#include "clusterd/health/certificate_findings.h"

#include <fmt/chrono.h>

#include <algorithm>

namespace redoubt::clusterd {
namespace {

constexpr std::chrono::days kAuthorityNotice{365};

std::string utc_text(UnixMillis time) {
  return fmt::format("{:%Y-%m-%d %H:%M} UTC", fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
}

// The report of a host that has left the fleet stays behind.
bool is_still_in_fleet(const FleetState& state, const std::string& host) {
  const auto is_there = [&](const auto& member) { return topology::host_of(member.site, member.address) == host; };
  const auto answers_there = [&](const control::ObservedSentinel& seen) { return seen.reachable && is_there(seen); };
  const auto has_node_there = [&](const topology::Group& group) { return std::ranges::any_of(group.nodes, is_there); };
  return std::ranges::any_of(state.topology.voters, is_there) ||
         std::ranges::any_of(state.observations.standbys, answers_there) ||
         std::ranges::any_of(state.topology.groups, has_node_there);
}

Finding not_renewed(const CertificateReport& report, UnixMillis now) {
  const bool expired = now >= report.expires_at;
  return {"certificate_not_renewed", expired ? topology::Severity::kCritical : topology::Severity::kWarning,
          fmt::format("The certificate of host {} is not being renewed.", report.host),
          fmt::format("It {} at {}, after which nothing can connect to that host. The cause: {}.",
                      expired ? "expired" : "expires", utc_text(report.expires_at),
                      report.fault.empty() ? "the cluster daemon of that host has not been heard from" : report.fault),
          report.fault.empty() ? "Start redoubt-clusterd on that host, and check its clock."
                               : "Remove the cause. That host's cluster daemon keeps trying."};
}

Finding authority_expiring(const CertificateReport& report) {
  return {"authority_expiring", topology::Severity::kWarning, "Applications need the authority's new certificate.",
          fmt::format("The authority was renewed, and earlier copies of ca.crt are good only until {}.",
                      utc_text(*report.earlier_authority_expires_at)),
          fmt::format("Give applications the present ca.crt, then delete the ca-earlier.crt beside it on host {}.",
                      report.host)};
}

}  // namespace

void check_certificates(const FleetState& state, UnixMillis now, std::vector<Finding>& findings) {
  bool told_of_authority = false;
  for (const CertificateReport& report : state.certificates) {
    const bool failing = !report.fault.empty() || now >= report.overdue_at;
    const bool authority_due = !told_of_authority && report.earlier_authority_expires_at &&
                               now + kAuthorityNotice >= *report.earlier_authority_expires_at;
    if ((!failing && !authority_due) || !is_still_in_fleet(state, report.host)) continue;
    if (failing) findings.push_back(not_renewed(report, now));
    if (authority_due) findings.push_back(authority_expiring(report));
    told_of_authority = told_of_authority || authority_due;
  }
}

}  // namespace redoubt::clusterd
