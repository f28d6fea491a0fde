// `redoubt restore` with no path: the cluster daemon restores from its destination, as a job.
#pragma once

#include <vector>

#include "cli/framework/session.h"

namespace redoubt::cli {

// Those that a restore from files does not take.
std::vector<Option> restore_job_options();
Outcome run_restore_job(const Session& session);

}  // namespace redoubt::cli
