#include "clusterd/health/read_findings.h"

#include <ranges>

namespace redoubt::clusterd {

namespace {

constexpr Seconds kReadsWindow{60};
constexpr std::int64_t kFewestReadBatches = 600;
constexpr Micros kFarRoundTrip{500};

}  // namespace

void check_reads(const GroupReport& report, std::vector<Finding>& findings) {
  const topology::Group& group = report.group;
  const NodeHistory* history = report.primary().history;
  if (!group.is_sync() || group.settings.reads != topology::Reads::kConfirmed || history == nullptr) return;
  std::int64_t reads = 0;
  std::int64_t writes = 0;
  Micros waited{};
  for (const Sample& sample : std::views::reverse(history->samples)) {
    if (history->latest->at - sample.at >= kReadsWindow) break;
    reads += sample.read_only_batches;
    writes += sample.write_batches;
    waited += sample.read_only_batches * sample.replica_round_trip;
  }
  if (reads < kFewestReadBatches || reads <= writes || waited / reads < kFarRoundTrip) return;
  findings.push_back(
      {.code = "reads_wait_on_distance",
       .severity = topology::Severity::kInfo,
       .summary =
           fmt::format("The reads of group {} wait for its replicas, and leases would spare them that.", group.name),
       .detail = fmt::format("In the last minute, {}% of the batches of replies that waited held only reads. The round "
                             "trip to the furthest replica takes about {:.1f} ms.",
                             reads * 100 / (reads + writes),
                             std::chrono::duration<double, std::milli>(waited / reads).count()),
       .action = fmt::format("Run `redoubt group set {} --reads leased`, if the nodes' clocks can be trusted to run at "
                             "about the same rate.",
                             group.name),
       .group = group.name});
}

}  // namespace redoubt::clusterd
