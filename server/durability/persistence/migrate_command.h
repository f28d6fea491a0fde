// MIGRATE, in which the node is a client of another server.
#pragma once

#include "common/base/clock.h"
#include "common/base/result.h"

namespace redoubt::server {

class Call;
class LiveData;
class Tls;
struct Registry;

class MigrateCommand {
 public:
  MigrateCommand(Registry& registry, const Clock& clock, const Tls& tls, const LiveData& data);

  Status run(Call& call) const;

 private:
  const Clock& clock_;
  const Tls& tls_;
  const LiveData& data_;
};

}  // namespace redoubt::server
