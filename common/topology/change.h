// The only way in which a topology changes. No clock, socket or disk.
#pragma once

#include <boost/mp11/list.hpp>
#include <variant>

#include "common/topology/backup_changes.h"
#include "common/topology/cluster_changes.h"
#include "common/topology/group_changes.h"
#include "common/topology/history_changes.h"
#include "common/topology/login_changes.h"
#include "common/topology/placement_changes.h"
#include "common/topology/settings_changes.h"
#include "common/topology/site_changes.h"
#include "common/topology/source_changes.h"
#include "common/topology/topology.h"
#include "common/topology/voter_changes.h"

namespace redoubt::topology {

using Change = boost::mp11::mp_append<
    std::variant<CreateGroup, DeleteGroup, ConfigureGroup, AddNode, RemoveNode, ConfigureNode, RecordRun, AddInSync,
                 DropInSync, RecordTouch, Promote, ReportFork, AcknowledgeLoss, ReportBlocked, ReportSteps,
                 BeginSwitchover, CompleteSwitchover, AbortSwitchover, AddVoter, RemoveVoter, ReplaceVoter,
                 AnnounceVoter, SealLogin, ChangeNodeSettings, RaiseFormat, TrimHistory, ReportSentinel,
                 ReportQuorumLoss, LocateNode, LocateVoter, MarkHost, StartPlacement, BeginPlacementStep,
                 EndPlacementStep>,
    ClusterChanges, SourceChanges, BackupChanges>;

// The result's version is one higher, unless nothing changed. `now` only dates events and jobs, and `actor` only signs
// them. Call it qualified: std::apply is in reach.
Result<Topology, Refusal> apply(const Topology& topology, const Change& change, UnixMillis now,
                                const std::optional<std::string>& actor = {});

// Refuses, as stale, if `groups` have changed after version `seen`. With no list, any later version is refused, as it
// is in the first format, which does not say when a group changed.
Verdict check_unchanged(const Topology& topology, Version seen, const std::optional<std::vector<std::string>>& groups);

}  // namespace redoubt::topology
