// How jobs of every kind are found, ended and told of, and how the steps of placement jobs follow other changes.
#pragma once

#include <string>

#include "common/topology/draft.h"

namespace redoubt::topology {

// A job's row is sent whole with each change to it, and must fit one entry of the history.
constexpr std::size_t kMostPlacementSteps = 128;

// Refuses a job that has finished, and a switchover.
Result<Job*, Refusal> edit_open_job(Draft& draft, const JobId& id);
void end_job(Draft& draft, Job& job, JobState state, std::string error);
void record_job(Draft& draft, const Job& job, EventKind kind, Severity severity = Severity::kInfo);

std::string placement_summary(const Job& job);  // Such as "Drain host db-3".
std::string step_summary(const PlacementStep& step);

// Undoes the steps under way as far as is safe. A host that it drains is no longer marked.
Verdict cancel_placement(Draft& draft, Job& job);
// After a node has left a group, or the group was deleted: ends the steps that have lost their subject.
void settle_steps_of(Draft& draft, const std::string& group);
// A member has come back with a new id.
void rename_in_steps(Draft& draft, Group& group, const NodeId& was, const NodeId& now);

}  // namespace redoubt::topology
