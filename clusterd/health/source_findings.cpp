#include "clusterd/health/source_findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "clusterd/api/json.h"
#include "clusterd/monitoring/wording.h"

namespace redoubt::clusterd {
namespace {

using topology::Severity;

std::string describe_lag(const SourceStatus* status) {
  if (status == nullptr || !status->lag) return "It is not known how far behind it is.";
  return fmt::format("It may lack the writes of the last {}.", spoken(std::chrono::ceil<Seconds>(*status->lag)));
}

std::string command_for(const topology::Group& group, std::string_view verb) {
  return group.cluster.empty() ? fmt::format("redoubt group {} {}", verb, group.name)
                               : fmt::format("redoubt cluster {} {}", verb, group.cluster);
}

void check_present_source(const GroupReport& report, std::vector<Finding>& findings) {
  const topology::Group& group = report.group;
  const std::string address = net::to_string(group.source->address);
  const auto add = [&](Finding finding) {
    finding.group = group.name;
    findings.push_back(std::move(finding));
  };
  if (group.source->is_waiting()) {
    return add({"writes_held", Severity::kCritical,
                fmt::format("Group {} takes no writes, and neither may {} yet.", group.name, address),
                "The writes are being handed over to that side. Between two fleets that takes a moment, and a copy "
                "back to a stock cluster takes longer.",
                group.source->is_in(topology::Transfer::Stage::kHeld)
                    ? fmt::format("If this lasts, start the other fleet's cluster daemon. If that fleet is gone for "
                                  "good, run `{} --force`.",
                                  command_for(group, "cutover"))
                    : "Wait. If it fails, the group takes writes again by itself."});
  }
  if (const std::string_view fault = report.source_fault(); !fault.empty()) {
    add({.code = "source_link_down",
         .summary = fmt::format("Group {} is not following its source {}.", group.name, address),
         .detail = fmt::format("It keeps what it has, and keeps trying. The cause: {}. {}", printable(fault),
                               describe_lag(report.source)),
         .action = fmt::format("Remove that cause. `{}` tries again at once, or names another source. If the source is "
                               "gone for good, run `{} --force`.",
                               command_for(group, "follow"), command_for(group, "cutover")),
         .node = group.primary.node});
  }
  if (const std::vector<topology::Fence>& fences = group.source->fences; !group.source->transfer && !fences.empty()) {
    const topology::Fence& fence = *std::ranges::min_element(fences, {}, &topology::Fence::unsaved);
    add({"source_still_fenced", Severity::kWarning,
         fmt::format("{} may still be fenced for group {}.", net::to_string(fence.address), group.name),
         fence.unsaved
             ? "Its fence was lifted, but it could not write its config file, so a restart may bring that back."
             : "Its fence could not be lifted since a cut-over was called off, or the writes were handed back.",
         fence.unsaved ? "Let it write that file. Keep the group until then."
                       : "Start it, and let the source's login run CONFIG and REPLICAOF. Keep the group until then."});
  }
  if (report.source == nullptr) return;
  if (report.source->has_gaps) {
    add({"source_slots_missing", Severity::kCritical,
         fmt::format("Cluster {} lacks slots of its source.", group.cluster),
         fmt::format("Reads of their keys find nothing, since {}.", report.source->lost_track),
         fmt::format("Run `redoubt cluster add {}`. The new group copies that shard.", group.cluster)});
  } else if (!report.source->lost_track.empty() && report.source_fault().empty()) {
    add({"source_untracked", Severity::kWarning,
         fmt::format("Group {} would not follow a failover of its source.", group.name),
         fmt::format("It copies {}, but {}.", address, report.source->lost_track),
         fmt::format("Bring those servers back, or name others with `{}`.", command_for(group, "follow"))});
  }
  if (!report.source->uncopied.empty() && report.source_fault().empty()) {
    add({"source_users_not_copied", Severity::kWarning,
         fmt::format("Group {} lacks users or settings of its source.", group.name),
         fmt::format("{}", fmt::join(report.source->uncopied, " ")),
         fmt::format("Mend that at the source. Or run `{}` with `--users none`, and create the users yourself.",
                     command_for(group, "follow"))});
  }
}

}  // namespace

void check_source(const GroupReport& report, std::vector<Finding>& findings) {
  const topology::Group& group = report.group;
  if (group.source) return check_present_source(report, findings);
  if (group.former_source && group.former_source->state == topology::FormerSource::State::kFollowing &&
      report.primary().history != nullptr && !report.is_followed_by_former_source()) {
    findings.push_back(
        {.code = "former_source_behind",
         .severity = Severity::kInfo,
         .summary = fmt::format("The former source {} is not following group {}.",
                                net::to_string(group.former_source->source.address), group.name),
         .detail = "The writes cannot be handed back until it does.",
         .action = fmt::format("Start it, or read its log. If the way back is no longer needed, run `{}`.",
                               command_for(group, "forget-source")),
         .group = group.name});
  }
  if (!group.former_source || report.source == nullptr || !report.source->former_takes_writes) return;
  findings.push_back(
      {.code = "former_source_writable",
       .summary = fmt::format("Both group {} and its former source {} take writes.", group.name,
                              net::to_string(group.former_source->source.address)),
       .detail = "Whatever a client still writes there never arrives here.",
       .action = fmt::format("Stop it, or make it follow this side. If it is meant to go on by itself, run `{}`.",
                             command_for(group, "forget-source")),
       .group = group.name});
}

}  // namespace redoubt::clusterd
