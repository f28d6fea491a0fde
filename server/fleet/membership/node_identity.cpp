#include "server/fleet/membership/node_identity.h"

#include <unistd.h>

#include <cerrno>

#include "common/base/files.h"
#include "common/base/random.h"
#include "common/topology/group.h"
#include "common/topology/json.h"

namespace redoubt::server {

Home NodeIdentity::home() const {
  const bool is_unnamed = group_id.empty() && !group.empty();
  return {is_unnamed ? topology::group_id(fleet, group, {}) : group_id, owns_unnamed_files, foreign_streams};
}

Result<NodeIdentity> load_identity(const std::string& path) {
  if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) {
    return NodeIdentity{.node = {random_hex(topology::kIdDigits)}};
  }
  Result<NodeIdentity> identity = json::decode<NodeIdentity>(TRY(read_file(path)));
  if (!identity) return error("{} is damaged: {}", path, identity.error().message);
  if (identity->format > NodeIdentity::kFormatVersion) {
    return error("{} has format {}, and this release reads up to {}", path, identity->format,
                 NodeIdentity::kFormatVersion);
  }
  if (identity->node.text.size() != topology::kIdDigits) return error("{} is damaged: it has no node id", path);
  return identity;
}

Status save_identity(const std::string& path, const NodeIdentity& identity) {
  return replace_file(path, json::encode(identity) + "\n");
}

}  // namespace redoubt::server
