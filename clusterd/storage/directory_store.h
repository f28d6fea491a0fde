// Objects as files under a directory, which several daemons may share.
// - A file is written under a temporary name that no object can have, then synced and renamed.
// - Folders are made when they are needed and removed once they are empty. The root is never removed.
#pragma once

#include <memory>
#include <string>

#include "clusterd/storage/object_store.h"

namespace redoubt::clusterd {

std::unique_ptr<ObjectStore> directory_store(const std::string& root);

}  // namespace redoubt::clusterd
