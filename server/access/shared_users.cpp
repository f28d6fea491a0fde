#include "server/access/shared_users.h"

#include "common/base/log.h"
#include "server/access/access.h"
#include "server/keyspace/context.h"
#include "server/replication/replication.h"

namespace redoubt::server {
namespace {

constexpr std::string_view kHeading = "redoubt-users 1\n";

}  // namespace

bool SharedUsers::in_group() const { return server_.get<Replication>().managed(); }

bool SharedUsers::shares_changes() const { return in_group() && !server_.keyspace().replica; }

void SharedUsers::changed_by(Call& call) {
  if (!shares_changes()) return;
  shared_ = true;
  ++server_.keyspace().changes;
  call.replicate({"PING", note()});
}

std::string SharedUsers::note() const {
  return shared_ ? std::string(kHeading) + server_.get<Access>().describe_users() : "";
}

bool SharedUsers::receive(std::string_view note) {
  if (!note.starts_with(kHeading) || !in_group()) return false;
  const Status replaced = server_.get<Access>().replace_users(note.substr(kHeading.size()), "the group's users");
  if (!replaced) log::error("keeping this node's users: {}", replaced.error().message);
  shared_ |= replaced.ok();
  return true;
}

}  // namespace redoubt::server
