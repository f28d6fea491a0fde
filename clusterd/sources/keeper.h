// Keeps each follower on its source's present primaries, measures its lag, copies users and settings, and finishes or
// undoes what a cluster daemon that died had begun. Every daemon runs one, and they need not agree.
#pragma once

#include <map>
#include <memory>

#include "clusterd/monitoring/source_status.h"
#include "clusterd/sources/lag_meter.h"
#include "clusterd/sources/round.h"
#include "clusterd/sources/source_map.h"

namespace redoubt::clusterd::sources {

class Keeper {
 public:
  // `on_change` is called when a status has changed in more than its figures.
  Keeper(Services services, std::function<void()> on_change);

  const Services& services() const { return services_; }
  const SourceStatuses& statuses() const { return statuses_; }

 private:
  // One kind of work for one follower or group, of which one round runs at a time.
  struct Chore {
    bool running = false;
    Instant due;
    topology::Version begun_in{};  // Its groups' latest change, when it last began.
    Instant changed_at;            // When it first saw that change.
  };
  struct Watch {
    Chore reading;
    Chore tracking;
    Chore mirroring;
    Chore lifting;
    std::optional<topology::Transfer> transfer;
    Instant transfer_seen;
    int times_lost = 0;
  };
  using Done = std::function<void(Millis rest)>;
  struct Readings;

  void tick();
  void run(Chore& chore, std::shared_ptr<void> owner, topology::Version changed, const std::function<void(Done)>& work);
  void watch(const Follower& follower, const std::shared_ptr<Watch>& watch);
  void abort_if_abandoned(const Follower& follower, Watch& watch, const std::optional<topology::Transfer>& transfer);
  void read(const Follower& follower, const Done& done);
  void take(const Readings& readings);
  void track(const Follower& follower, const std::shared_ptr<Watch>& watch, const Done& done);
  void lift(const Follower& follower, const Done& done);
  void update(const Follower& follower, const std::function<void(const topology::Group&, SourceStatus&)>& change);

  const Services services_;
  const std::function<void()> on_change_;
  std::map<Follower, std::shared_ptr<Watch>> watches_;
  std::map<std::string, std::shared_ptr<Chore>> tending_;
  std::map<std::string, LagMeter> meters_;
  SourceStatuses statuses_;
  net::DeferredTask review_;
  net::Timer timer_;
};

}  // namespace redoubt::clusterd::sources
