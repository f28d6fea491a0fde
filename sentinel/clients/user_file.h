// A sentinel's `aclfile`, and the commands that read and write it.
#pragma once

#include <map>
#include <string>

#include "common/base/disk.h"
#include "sentinel/clients/users.h"

namespace redoubt::sentinel {

using Users = std::map<std::string, User>;

struct UserFile {
  Result<Users> read() const;
  Status write(const Users& users) const;

  Disk& disk;
  std::string path;
  User default_user;  // For a file that does not have that user, which must not undo `requirepass`.
  bool all_channels = false;
};

struct Call;
Status acl_load(const Call& call);
Status acl_save(const Call& call);

}  // namespace redoubt::sentinel
