// The node's part in backups. It serves the cluster daemon's taps and restores, keeps the stream's times while the
// group's backup is continuous, and as a primary writes its claims into the stream, where they survive as its data
// does.
#pragma once

#include <list>
#include <memory>
#include <optional>

#include "common/control/handshake.h"
#include "server/fleet/backup/tap.h"

namespace redoubt::server {

class Cluster;
class Databases;
class Dispatcher;
class Effects;
class Listeners;
class SharedUsers;
struct Registry;

class BackupLinks {
 public:
  BackupLinks(Registry& registry, const Tap::Services& services, const Databases& databases, Dispatcher& dispatcher,
              Effects& effects, Listeners& listeners, SharedUsers& users, Cluster& cluster);

 private:
  // A link, until this node's view is as new as its request.
  struct Caller {
    std::unique_ptr<net::Connection> link;
    std::optional<backup::TapRequest> request;
  };

  void receive(std::unique_ptr<net::Connection> link);
  void answer_callers();
  Result<backup::TapOpening> open(const backup::TapRequest& request) const;
  bool is_continuous() const;
  backup::Claims claims() const;
  void follow();
  void write_claims();
  void read_note(std::string_view note);
  void tick();

  const Tap::Services services_;
  const Databases& databases_;
  Dispatcher& dispatcher_;
  Effects& effects_;
  const SharedUsers& users_;
  Cluster& cluster_;
  std::list<Caller> callers_;
  std::list<std::unique_ptr<Tap>> taps_;
  std::optional<backup::Claims> written_;  // In this term.
  std::string written_users_;
  net::DeferredTask follower_;
  net::Timer ticker_;
};

}  // namespace redoubt::server
