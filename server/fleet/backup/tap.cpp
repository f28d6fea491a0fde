#include "server/fleet/backup/tap.h"

#include "common/backup/records.h"
#include "common/base/log.h"
#include "server/fleet/membership/membership.h"

namespace redoubt::server {

void refuse_tap(net::Connection& link, std::string_view reason) {
  std::string record;
  backup::append_record(record, backup::Record::Kind::kRefusal, reason);
  link.write(record);
}

Tap::Tap(const Services& services, std::unique_ptr<net::Connection> link, const backup::TapOpening& opening)
    : services_(services), link_(std::move(link)) {
  link_->start({.on_data = [this] { link_->input().consume(link_->input().size()); },
                .on_writable =
                    [this] {
                      if (!ended_) on_writable();
                    },
                .on_close = [this](const net::Disconnect&) { ended_ = true; }});
  std::string record;
  backup::append_record(record, backup::Record::Kind::kOpening, backup::encode(opening));
  write(record);
}

void Tap::write(std::string_view records) {
  if (link_->queued() == 0) progress_at_ = services_.scheduler.now();
  link_->write(records);
}

void Tap::end(std::string_view reason) {
  if (std::exchange(ended_, true)) return;
  log::warn("a backup was cut off: {}", reason);
  refuse_tap(*link_, reason);
}

Micros Tap::stalled_for() const { return link_->queued() == 0 ? Micros(0) : services_.scheduler.now() - progress_at_; }

void Tap::when_kept(std::function<void()> then) {
  services_.membership.when_replicated([this, alive = std::weak_ptr(alive_), then = std::move(then)](const auto&) {
    if (!alive.expired() && !ended_) then();
  });
}

}  // namespace redoubt::server
