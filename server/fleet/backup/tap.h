// One link on which this primary gives a backup. It never holds the group's writers back: a slow reader is cut off.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "common/backup/tap.h"
#include "common/net/threads.h"

namespace redoubt::server {

class Membership;
class MemoryGuard;
class Replication;

class Tap {
 public:
  struct Services {
    net::Scheduler& scheduler;
    net::Threads& threads;
    MemoryGuard& guard;
    Replication& replication;
    Membership& membership;
  };

  virtual ~Tap() = default;

  virtual void tick() = 0;
  virtual std::optional<topology::ReplOffset> needs_backlog_from() const { return std::nullopt; }
  bool has_ended() const { return ended_; }

 protected:
  Tap(const Services& services, std::unique_ptr<net::Connection> link, const backup::TapOpening& opening);

  virtual void on_writable() = 0;
  void write(std::string_view records);
  void end(std::string_view reason);
  Micros stalled_for() const;  // How long the reader has left bytes waiting without taking any.
  // Once the group has confirmed all that is written now, unless this tap has gone by then.
  void when_kept(std::function<void()> then);

  const Services services_;
  const std::unique_ptr<net::Connection> link_;

 private:
  bool ended_ = false;
  Instant progress_at_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

std::unique_ptr<Tap> tap_snapshot(const Tap::Services& services, std::unique_ptr<net::Connection> link,
                                  const backup::TapOpening& opening);
// The stream must keep its times. `opening` is of its end, where the tap begins unless it can resume.
std::unique_ptr<Tap> tap_stream(const Tap::Services& services, std::unique_ptr<net::Connection> link,
                                backup::TapOpening opening, const std::optional<backup::StreamPlace>& resume);
void refuse_tap(net::Connection& link, std::string_view reason);

}  // namespace redoubt::server
