#include "server/fleet/membership/node_identity.h"

#include "common/topology/group.h"
#include "common/topology/json.h"

namespace redoubt::server {
namespace {

constexpr const char* kIdentityFile = "redoubt-node.json";

}  // namespace

Home NodeIdentity::home() const {
  const bool is_unnamed = group_id.empty() && !group.empty();
  return {is_unnamed ? topology::group_id(fleet, group, {}) : group_id, owns_unnamed_files, foreign_streams};
}

Result<NodeIdentity> IdentityFile::read() const {
  if (!disk_.may_exist(kIdentityFile)) return NodeIdentity{};
  Result<NodeIdentity> identity = json::decode<NodeIdentity>(TRY(disk_.read(kIdentityFile)));
  if (!identity) return error("{} is damaged: {}", kIdentityFile, identity.error().message);
  if (identity->format > NodeIdentity::kFormatVersion) {
    return error("{} has format {}, and this release reads up to {}", kIdentityFile, identity->format,
                 NodeIdentity::kFormatVersion);
  }
  if (identity->node.text.size() != topology::kIdDigits)
    return error("{} is damaged: it has no node id", kIdentityFile);
  return identity;
}

Status IdentityFile::load() {
  identity_ = TRY(read());
  if (identity_.node.empty()) identity_.node = {entropy_.hex(topology::kIdDigits)};
  self_.node = identity_.node;
  return {};
}

Status IdentityFile::save(NodeIdentity identity) {
  TRY(disk_.replace(kIdentityFile, json::encode(identity) + "\n"));
  identity_ = std::move(identity);
  return {};
}

}  // namespace redoubt::server
