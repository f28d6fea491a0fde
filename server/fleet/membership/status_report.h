// Tells what the node is in its fleet: to sentinels and clusterd through the heartbeat, and to operators in INFO.
#pragma once

#include "common/base/clock.h"
#include "common/base/result.h"
#include "common/control/node_status.h"

namespace redoubt::server {

class Evictor;
class Heartbeat;
class InfoWriter;
class Membership;
class OwnSite;
class Persistence;
class Replication;
class SetAside;
class Ticker;
class Tls;
class ViewRecord;
struct Registry;

class StatusReport {
 public:
  StatusReport(Registry& registry, const Clock& clock, Ticker& ticker, const Tls& tls, const Evictor& evictor,
               Persistence& persistence, const SetAside& set_aside, Replication& replication, Heartbeat& heartbeat,
               const ViewRecord& record, const OwnSite& site, Membership& membership);
  void start() { publish(); }
  control::NodeStatus current() const;

 private:
  void publish();
  std::string fault() const;
  std::optional<net::Address> announced_address() const;
  Status readiness() const;
  void write_info(InfoWriter& info) const;

  const Clock& clock_;
  const Tls& tls_;
  const Evictor& evictor_;
  Persistence& persistence_;
  const SetAside& set_aside_;
  Replication& replication_;
  Heartbeat& heartbeat_;
  const ViewRecord& record_;
  const OwnSite& site_;
  const Membership& membership_;
};

}  // namespace redoubt::server
