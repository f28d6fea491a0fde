// Reading an archive back, and pruning it. These block. Damage is recorded at the destination, where every daemon and
// every restore sees it, and is cleared once the object reads well again or has been pruned.
#pragma once

#include <set>
#include <string>

#include "clusterd/backups/catalog.h"

namespace redoubt::clusterd::backups {

// Reads the object to its end. An error means that the destination did not answer, and says nothing of the object.
Status verify_object(const Vault& vault, Archive& archive, const std::string& object);
Status verify_manifest(const Vault& vault, Archive& archive, const Manifest& manifest);
// Only lists them, so it is cheap.
Status find_missing_segments(const Vault& vault, Archive& archive, const Page& page);
Status verify_known_damage(const Vault& vault, Archive& archive);
Status verify_everything(const Vault& vault, Archive& archive);
Status record_damage(const Vault& vault, const std::string& subject, const std::string& object, const Error& what);

// Before a backup goes, those that stand in for it are read back. See plan_pruning() for the rest.
Status prune(const Vault& vault, Archive& archive, UnixMillis cutoff, const std::set<std::string>& open_pages);
// Removes data that no entry names and that is older than `before`: what a daemon left when it died.
Status remove_leftovers(const Vault& vault, const Archive& archive, UnixMillis before);

}  // namespace redoubt::clusterd::backups
