// A file of zeros that holds disk space for the journal's next compaction, so that the other keys cannot use it up.
// Both functions block on the disk.
#pragma once

#include <string>

#include "common/base/disk.h"

namespace redoubt::sentinel {

// Makes the reserve, or enlarges it if the journal has grown. Fails if there is no room for it.
Status keep_reserve(Disk& disk, const std::string& directory);
// False if there was none.
bool release_reserve(Disk& disk, const std::string& directory);

}  // namespace redoubt::sentinel
