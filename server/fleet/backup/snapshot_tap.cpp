// A snapshot has a child of its own, so that a slow destination keeps no replica waiting for its copy.
#include "common/backup/records.h"
#include "server/durability/persistence/storage.h"
#include "server/durability/replication/replication.h"
#include "server/features/memory/memory_guard.h"
#include "server/fleet/backup/tap.h"

namespace redoubt::server {
namespace {

class SnapshotTap final : public Tap {
 public:
  SnapshotTap(const Services& services, std::unique_ptr<net::Connection> link, const backup::TapOpening& opening)
      : Tap(services, std::move(link), opening), at_(opening.at) {
    if (const Status started = start(); !started) end(started.error().message);
  }

  void tick() override {
    if (!child_ || stalled_for() < Seconds(1)) return;
    // While the child waits, each page that is written costs memory twice.
    if (stalled_for() > services_.replication.options.timeout()) return end("its reader took nothing for repl-timeout");
    if (!services_.guard.check_room()) end("its reader is slow, and the node is short of memory");
  }

 private:
  Status start() {
    const auto save = [&](const net::Threads::Sink& sink) {
      return services_.replication.storage().write_snapshot(sink);
    };
    net::Threads::PipedChild forked = TRY(services_.threads.fork_to_pipe(save, [this](const Status& outcome) {
      child_.reset();
      outcome ? pass_step() : end(outcome.error().message);
    }));
    child_ = std::move(forked.child);
    pipe_ = std::move(forked.output);
    pipe_->input().reserve(ByteBuffer::kUsualCapacity);
    pipe_->start({.on_data = [this] { relay(); },
                  .on_close =
                      [this](const net::Disconnect& why) {
                        why.cause == net::Disconnect::Cause::kClosed ? pass_step() : end(why.message);
                      }});
    when_kept([this] { pass_step(); });
    return {};
  }

  void relay() {
    ByteBuffer& input = pipe_->input();
    std::string records;
    backup::append_record(records, backup::Record::Kind::kBytes, input.view());
    input.consume(input.size());
    write(records);
    if (link_->queued() > 0) pipe_->pause_reading();
  }

  void on_writable() override {
    if (pipe_ && steps_left_ > 0) pipe_->resume_reading();
  }

  void pass_step() {
    if (--steps_left_ > 0) return;
    std::string record;
    backup::append_record(record, backup::Record::Kind::kKept, at_);
    write(record);
  }

  const UnixMillis at_;
  std::unique_ptr<net::Child> child_;
  std::unique_ptr<net::Connection> pipe_;
  int steps_left_ = 3;  // The child succeeds, its output ends, and the group confirms what it saw.
};

}  // namespace

std::unique_ptr<Tap> tap_snapshot(const Tap::Services& services, std::unique_ptr<net::Connection> link,
                                  const backup::TapOpening& opening) {
  return std::make_unique<SnapshotTap>(services, std::move(link), opening);
}

}  // namespace redoubt::server
