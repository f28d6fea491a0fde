// Whether each group and cluster that is to be backed up is, as findings and as metrics.
#pragma once

#include <vector>

#include "clusterd/health/health.h"
#include "common/http/exposition.h"

namespace redoubt::clusterd {

void check_backups(const FleetState& state, UnixMillis now, std::vector<Finding>& findings);
void add_backup_metrics(http::Exposition& out, const FleetState& state, UnixMillis now);

}  // namespace redoubt::clusterd
