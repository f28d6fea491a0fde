#include "clusterd/backups/snapshot_upload.h"

#include <atomic>

namespace redoubt::clusterd::backups {
namespace {

constexpr std::size_t kSnapshotPieceBytes = 1 << 20;
constexpr std::size_t kMostPiecesWaiting = 8;
constexpr Seconds kFailoverPatience{15};
constexpr Millis kSnapshotRetryPause{100};
constexpr int kMostCopies = 5;  // Each costs the primary a fork.

}  // namespace

// Used on the lane's thread alone, but for the flag.
struct SnapshotUpload::Sink {
  std::unique_ptr<Upload> upload;
  Status status;
  std::atomic<bool> is_abandoned = false;
};

SnapshotUpload::SnapshotUpload(Services& services, std::string group, std::string object, Done done)
    : services_(services),
      group_(std::move(group)),
      done_(std::move(done)),
      lane_(services.snapshotters.lane()),
      snapshot_{.object = std::move(object)},
      pause_(services.loop) {
  begin();
}

SnapshotUpload::~SnapshotUpload() { abandon(); }

void SnapshotUpload::begin() {
  attempt_ = std::make_shared<bool>();
  sink_ = std::make_shared<Sink>();
  const auto open = [&vault = services_.vault, sink = sink_, name = snapshot_.object]() -> Status {
    if (!sink->is_abandoned) sink->upload = TRY(vault.begin_upload(name));
    return {};
  };
  lane_.run(attempt_, open, [this](const Status& opened) { opened ? ask() : finish(opened.error()); });
}

void SnapshotUpload::ask() {
  const topology::Group* group = services_.fleet.topology().groups.find(group_);
  if (group == nullptr) return finish(error("group {} has been deleted", group_));
  const auto on_opening = [this](const backup::TapOpening& opening) {
    snapshot_.opening = opening;
    failing_since_.reset();
    ++copies_;
  };
  tap_ = std::make_unique<TapLink>(services_, *group, backup::TapRequest{.snapshot = true},
                                   TapLink::Handlers{on_opening, [this](const auto& record) { on_record(record); },
                                                     [this](const Error& why) { retry(why); }});
}

void SnapshotUpload::on_record(const backup::Record& record) {
  if (record.kind == backup::Record::Kind::kKept) {
    tap_.reset();
    return pass_on(true);
  }
  gathered_ += record.payload;
  snapshot_.bytes += record.payload.size();
  if (gathered_.size() >= kSnapshotPieceBytes) pass_on(false);
}

void SnapshotUpload::pass_on(bool is_last) {
  const auto write = [sink = sink_, bytes = std::make_shared<std::string>(std::exchange(gathered_, {})), is_last] {
    if (sink->status && !sink->is_abandoned) sink->status = sink->upload->write(*bytes);
    if (sink->status && !sink->is_abandoned && is_last) sink->status = sink->upload->finish();
    return sink->status;
  };
  if (++pieces_waiting_ >= kMostPiecesWaiting && tap_) tap_->set_paused(true);
  lane_.run(attempt_, write, [this, is_last](const Status& written) {
    if (!written) return finish(written.error());
    if (is_last) return finish(snapshot_);
    if (--pieces_waiting_ < kMostPiecesWaiting && tap_) tap_->set_paused(false);
  });
}

void SnapshotUpload::retry(const Error& why) {
  const Instant now = services_.loop.now();
  if (!failing_since_) failing_since_ = now;
  if (copies_ >= kMostCopies || now - *failing_since_ > kFailoverPatience) return finish(why);
  tap_.reset();
  if (snapshot_.bytes == 0) return pause_.after(kSnapshotRetryPause, [this] { ask(); });
  abandon();
  pause_.after(kSnapshotRetryPause, [this] { begin(); });
}

void SnapshotUpload::abandon() {
  tap_.reset();
  attempt_.reset();
  gathered_.clear();
  snapshot_.bytes = pieces_waiting_ = 0;
  if (!sink_) return;
  sink_->is_abandoned = true;
  // Giving an upload up may block too.
  lane_.run([sink = std::move(sink_)] { sink->upload.reset(); });
}

void SnapshotUpload::finish(Result<Snapshot> outcome) {
  abandon();
  Done{done_}(std::move(outcome));
}

}  // namespace redoubt::clusterd::backups
