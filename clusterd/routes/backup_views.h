// Backups, their setting and their jobs as the API shows them, each beside its schema.
#pragma once

#include <optional>
#include <string>

#include "clusterd/backups/archive.h"
#include "clusterd/routes/context.h"

namespace redoubt::clusterd {

json::value backup_policy_json(const std::optional<topology::BackupPolicy>& policy);
json::object backup_json(const backups::Archive& archive, const backups::Manifest& manifest);
json::object archive_json(const Context& context, const backups::Archive& archive);
void show_backup_work(const topology::Job& job, json::object& shown);
// What `redoubt export` reads from the API, in one document.
std::string describe_fleet(const Context& context);

Field backup_request_field();
Field backup_policy_field();
Schema backup_schema();
Schema archive_schema();
Schema with_backup_work(const Schema& job);

// The call's `backup`, with what it leaves out taken from `present`. It refuses one that no daemon could carry out.
Result<std::optional<topology::BackupPolicy>, Problem> read_backup_policy(
    const Context& context, const Call& call, const std::optional<topology::BackupPolicy>& present = {});
Outcome check_destination(const Context& context);
// Of the archive's group or cluster, if that is in this fleet.
std::optional<topology::BackupPolicy> present_policy(const topology::Topology& topology,
                                                     const backups::Subject& subject);

}  // namespace redoubt::clusterd
