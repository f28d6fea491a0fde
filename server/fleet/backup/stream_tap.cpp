// The stream goes out in rounds: note where it ends, wait until the group has confirmed that, and send up to there.
#include "common/backup/records.h"
#include "server/durability/replication/replication.h"
#include "server/fleet/backup/tap.h"
#include "server/fleet/membership/membership.h"

namespace redoubt::server {
namespace {

using Kind = backup::Record::Kind;

constexpr Millis kIdleRound{500};
constexpr std::size_t kTapBytesPerTurn = 256 * 1024;
// These two count only for what the backlog would not keep anyway.
constexpr Seconds kLongestTapStall{2};
constexpr std::size_t kLargestTapLag = 256 << 20;

// To resume below what the daemon has takes the rest out of every moment. That is right after an ordinary `async`
// failover. After any other loss the backup may be the last copy of those writes, so the stream begins anew.
bool lost_as_async_may(const topology::Group& group) {
  return !group.is_sync() && (group.losses.empty() || group.losses.back().epoch != group.epoch);
}

class StreamTap final : public Tap {
 public:
  StreamTap(const Services& services, std::unique_ptr<net::Connection> link, const backup::TapOpening& opening,
            std::uint64_t first_mark)
      : Tap(services, std::move(link), opening),
        stream_(services.replication.stream()),
        id_(opening.place.stream),
        sent_(opening.place.offset),
        next_mark_(first_mark),
        sender_(services.scheduler, [this] { send(); }) {
    begin_round();
  }

  std::optional<ReplOffset> needs_backlog_from() const override { return sent_; }

  void tick() override {
    if (!is_in_step()) return;
    const std::size_t lag = bytes_between(sent_, stream_.end());
    if (std::cmp_greater(lag, services_.replication.options.backlog_bytes) &&
        (lag > kLargestTapLag || stalled_for() > kLongestTapStall)) {
      return end("its reader has fallen too far behind");
    }
    const bool is_due = stream_.times()->end() != next_mark_ || services_.scheduler.now() - round_began_ >= kIdleRound;
    if (!round_ && is_due && link_->queued() == 0) begin_round();
  }

 private:
  struct Round {
    ReplOffset end;
    std::uint64_t marks;
    UnixMillis through;
    bool is_kept = false;
  };

  bool is_in_step() {
    if (stream_.history().id != id_ || !stream_.times()->find(sent_)) end("the node has taken a new copy");
    return !has_ended();
  }

  void begin_round() {
    round_began_ = services_.scheduler.now();
    round_ = {stream_.end(), stream_.times()->seal(), services_.scheduler.wall() - Millis(1)};
    when_kept([this] {
      round_->is_kept = true;
      send();
    });
  }

  void on_writable() override { send(); }

  void send() {
    if (!round_ || !round_->is_kept || link_->queued() > 0 || !is_in_step()) return;
    const StreamTimes& times = *stream_.times();
    std::string records;
    while (round_ && records.size() < kTapBytesPerTurn) {
      const bool has_mark = next_mark_ < round_->marks;
      const ReplOffset until = has_mark ? times.at(next_mark_).start : round_->end;
      if (sent_ < until) {
        const std::string_view piece = stream_.backlog().read(sent_).substr(0, bytes_between(sent_, until));
        backup::append_record(records, Kind::kBytes, piece);
        sent_ = after(sent_, piece.size());
      } else if (has_mark) {
        backup::append_record(records, Kind::kTime, times.at(next_mark_).time);
        if (const std::string* claims = times.note_at(next_mark_++))
          backup::append_record(records, Kind::kClaims, *claims);
      } else {
        backup::append_record(records, Kind::kKept, std::exchange(round_, std::nullopt)->through);
      }
    }
    write(records);
    if (round_) sender_.soon();
  }

  ReplicationStream& stream_;
  const std::string id_;
  ReplOffset sent_;
  std::uint64_t next_mark_;
  std::optional<Round> round_;
  Instant round_began_;
  net::DeferredTask sender_;
};

}  // namespace

std::unique_ptr<Tap> tap_stream(const Tap::Services& services, std::unique_ptr<net::Connection> link,
                                backup::TapOpening opening, const std::optional<backup::StreamPlace>& resume) {
  ReplicationStream& stream = services.replication.stream();
  const History& history = stream.history();
  std::optional<std::uint64_t> mark;
  if (resume && (resume->stream == history.id || resume->stream == history.previous_id)) {
    const ReplOffset from =
        resume->stream == history.id ? resume->offset : std::min(resume->offset, history.branched_at);
    if (from == resume->offset || lost_as_async_may(*services.membership.group())) mark = stream.times()->find(from);
    if (mark) opening.place.offset = from;
  }
  if (!history.previous_id.empty()) opening.branch = {history.previous_id, history.branched_at};
  opening.resumes = mark.has_value();
  return std::make_unique<StreamTap>(services, std::move(link), opening, mark.value_or(stream.times()->seal()));
}

}  // namespace redoubt::server
