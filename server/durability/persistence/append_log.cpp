#include "server/durability/persistence/append_log.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/base/text.h"
#include "server/durability/persistence/live_data.h"
#include "server/durability/persistence/saver.h"
#include "server/durability/persistence/set_aside.h"
#include "server/engine/dispatcher.h"
#include "server/engine/info.h"
#include "server/engine/node_facts.h"
#include "server/engine/ticker.h"

namespace redoubt::server {
namespace {

// A replica cannot refuse its primary's writes, so with a full disk they would queue without end.
constexpr std::size_t kMostQueuedBytes = 64 << 20;
constexpr Millis kProofPeriod{1};  // A write of the proof for every batch would cost as much as the AOF does.

// Replicas need published messages, but a restart must not repeat them.
bool changes_data(const Effect& effect) {
  const std::string_view name = effect.request.substr(effect.request.find('$'));
  const auto is = [&](std::string_view spelt) { return equals_ignore_case(name.substr(0, spelt.size()), spelt); };
  return !is("$7\r\npublish") && !is("$8\r\nspublish");
}

}  // namespace

AppendLog::AppendLog(Registry& registry, net::Scheduler& scheduler, Disk& disk, net::Threads& threads, Ticker& ticker,
                     const NodeFacts& facts, Dispatcher& dispatcher, Effects& effects, OutputHold& output_hold,
                     const LiveData& data, Saver& saver, SetAside& set_aside)
    : directory(disk),
      proof(disk, {facts.run_id}),
      scheduler_(scheduler),
      effects_(effects),
      output_hold_(output_hold),
      data_(data),
      saver_(saver),
      set_aside_(set_aside),
      writer_(scheduler, threads, [this](const Result<Mark>& outcome) { on_sync(outcome); }),
      rewrite_(scheduler, disk, threads, registry.took, "rewriting the AOF", [this] { on_rewrite_end(); }) {
  enabled = false;
  dispatcher.add_gate(GateOrder::kDisk, *this);
  ticker.tick.connect([this] { tick(); });
  registry.reset_stats.connect([this] { rewrite_.started = 0; });
  saver.saving.connect([this] { note_snapshot(); });
  saver.aof_is_rewriting = [this] { return rewriting(); };
  saver.idle_aof = [this] {
    return state_ == State::kOn ? IdleAof() : IdleAof{directory.fingerprint(), !has_unloaded_files};
  };
}

Status AppendLog::open(bool resume) {
  if (!options.enabled) return {};
  if (!resume) {
    enter(State::kNeedsBase);
    return rewrite(false);
  }
  use(TRY(directory.resume_increment()));
  TRY(writer_.sync_now());  // The last run may have been killed with its writes still in the system's cache.
  // Not the whole, or a node that restarts before its log has doubled would never rewrite it.
  base_bytes_ = directory.base_size();
  synced_ = file_synced_ = writer_.appended();
  written_position_ = synced_position_ = data_.position();
  enter(State::kOn);
  return {};
}

Status AppendLog::apply_options() {
  if (!data_.may_write_files()) return {};  // open() follows.
  TRY(keep_proof());
  if (options.enabled && !on()) {
    TRY(prepare_directory());
    switching_on_ = true;
    enter(State::kNeedsBase);
  } else if (!options.enabled && on()) {
    write();
    if (const Status synced = writer_.sync_now(); !synced) log::error("AOF: {}", synced.error().message);
    enter(State::kOff);
  }
  sync_if_due();
  release();
  return {};
}

void AppendLog::data_replaced() {
  rewrite_.cancel();
  if (on()) enter(State::kNeedsBase);
  rewrite_scheduled_ |= !on() && !directory.files_on_disk().empty();
}

void AppendLog::note_snapshot() {
  // With no increment to follow it, this base would be older than the snapshot, and have a fingerprint that hides it.
  if (!on() && rewriting()) {
    rewrite_.cancel();
    rewrite_scheduled_ = true;
  }
  if (state_ != State::kOn || failure_ || effects_.pending()) return;
  note_position(true);
  write();
}

Status AppendLog::prepare_directory() {
  const std::vector<std::string> files = has_unloaded_files ? directory.files_on_disk() : std::vector<std::string>();
  if (!files.empty()) TRY(set_aside_.move(files));
  has_unloaded_files = false;
  return directory.prepare();
}

Status AppendLog::flush_for_exit() {
  if (!on()) return {};
  // In the middle of a script, the data and the position are ahead of the effects.
  const bool in_script = effects_.pending();
  if (state_ == State::kNeedsBase) return in_script ? Status() : rewrite(false);
  if (!in_script) note_position(true);
  TRY(writer_.write());
  return writer_.sync_now();
}

void AppendLog::enter(State state) {
  state_ = state;
  if (state != State::kOn) {
    rewrite_.cancel();
    use(std::nullopt);
    written_position_.reset();
    synced_position_.reset();
    syncing_position_.reset();
  }
  if (state != State::kNeedsBase) switching_on_ = false;
  if (state == State::kNeedsBase) scheduler_.post([this] { tick(); });
  if (on()) {
    effects_.add_sink(*this);
    output_hold_.add(*this);
    return;
  }
  recover();
  release();
  effects_.remove_sink(*this);
  output_hold_.remove(*this);
  advanced();
}

void AppendLog::use(std::optional<Increment> increment) {
  increment_ = std::move(increment);
  writer_.switch_to(increment_ ? increment_->file : nullptr);
  closed_bytes_ = directory.size();
  encoder_.forget_db();
  unnoted_ = {};
  noted_position_.reset();
  noted_second_ = 0;
}

void AppendLog::on_effects(std::span<const Effect> unit, const Client* source) {
  if (!std::ranges::all_of(unit, changes_data)) {
    std::vector<Effect> kept;
    std::ranges::copy_if(unit, std::back_inserter(kept), changes_data);
    return kept.empty() ? void() : on_effects(kept, source);
  }
  const auto append = [this](std::string_view bytes) {
    writer_.append(bytes);
    unnoted_.add(bytes);
  };
  if (options.timestamps) {
    const std::int64_t second = count_of(scheduler_.wall()) / 1000;
    if (std::exchange(noted_second_, second) != second) append(fmt::format("#TS:{}\r\n", second));
  }
  encoder_.encode(unit, append);
  if (!syncs_always()) unguarded_ = writer_.appended();
}

// An offset that has moved only past pings and markers is not worth a write, let alone a sync.
void AppendLog::note_position(bool even_if_idle) {
  const std::optional<StoredPosition> position = data_.position();
  if (!position) return;
  const bool idle = noted_at_ == writer_.appended() && !even_if_idle;
  if (idle && noted_position_ && differ_only_in_offset(*position, *noted_position_)) return;
  if (!unnoted_.empty()) writer_.append(std::exchange(unnoted_, {}).annotation());
  writer_.append(position_annotation(*position, noted_position_));
  noted_position_ = position;
  noted_at_ = writer_.appended();
}

void AppendLog::on_batch(const Batch& batch) {
  if (batch.wrote) note_position();
  tickets_.push_back({writer_.appended(), batch.ticket});
  if (!failure_) write();
  sync_if_due();
  release();
}

void AppendLog::write() {
  const Status written = writer_.write();
  if (written && state_ == State::kOn && noted_position_) written_position_ = noted_position_;
  if (written) return;
  fail(written.error());
  if (writer_.queued() > kMostQueuedBytes) enter(State::kNeedsBase);
}

void AppendLog::sync_if_due() {
  const bool periodic = options.sync == SyncPolicy::kEverySecond && scheduler_.now() - last_sync_ >= Seconds(1);
  if (options.sync != SyncPolicy::kAlways && !periodic && requested_ <= file_synced_) return;
  if (!writer_.start_sync(syncs_always())) return;
  last_sync_ = scheduler_.now();
  if (noted_position_) syncing_position_ = {noted_at_, *noted_position_};
}

void AppendLog::on_sync(const Result<Mark>& outcome) {
  if (!on()) return;
  if (!outcome) {
    fail(outcome.error());
    return enter(State::kNeedsBase);
  }
  file_synced_ = std::max(file_synced_, *outcome);
  if (state_ == State::kOn) {
    synced_ = file_synced_;
    if (syncing_position_ && syncing_position_->mark <= synced_) synced_position_ = syncing_position_->what;
  }
  sync_if_due();
  update_proof();
  release();
  advanced();
}

void AppendLog::fail(const Error& cause) {
  if (!failure_) log::error("AOF: {}; refusing writes until the disk recovers", cause.message);
  if (!std::exchange(failure_, cause)) began_failing();
  enabled = true;
  release();
}

void AppendLog::recover() {
  if (failure_ && on()) log::info("AOF: the disk has recovered; accepting writes");
  failure_.reset();
  enabled = false;
}

void AppendLog::release() {
  const Proof::Strength now = strength();
  const bool is_stale = now == Proof::Strength::kWritten && scheduler_.now() - proof_kept_at_ >= kProofPeriod;
  if (now != proof_asked_ || is_stale) update_proof();
  const auto is_safe = [this](Mark mark) { return mark <= (syncs_always() ? synced_ : writer_.written()); };
  std::optional<Ticket> ticket;
  bool unsafe = false;
  // A proof that cannot be voided says that the files hold all that anyone has seen, so later writes may not be read.
  const auto may_show = [&](Mark mark) { return proof_stuck_ ? mark <= released_ : failure_ || is_safe(mark); };
  while (!tickets_.empty() && may_show(tickets_.front().mark)) {
    const Mark mark = tickets_.front().mark;
    unsafe |= std::exchange(released_, mark) < mark && !is_safe(mark);
    if (!is_safe(mark)) unguarded_ = std::max(unguarded_, mark);  // Reads show those writes all the same.
    ticket = tickets_.front().what;
    tickets_.pop_front();
  }
  // Tickets are confirmed in order. So that reads go on with a failing disk, writers lose their connections instead.
  if (unsafe) output_hold_.close_writers(*ticket);
  if (proof_stuck_ && !tickets_.empty()) output_hold_.close_writers(tickets_.back().what);
  if (ticket) output_hold_.confirm(*this, *ticket);

  // A replica whose disk fails still holds the data in memory, which is all that `everysec` promises its primary.
  const bool awaits_base = state_ == State::kNeedsBase && !switching_on_;
  const auto may_confirm = [&](Mark mark) {
    return syncs_always() ? is_safe(mark) : failure_ || (!awaits_base && is_safe(mark));
  };
  while (!callbacks_.empty() && !proof_stuck_ && may_confirm(callbacks_.front().mark)) {
    const std::function<void()> callback = std::move(callbacks_.front().what);
    callbacks_.pop_front();
    callback();
  }
}

Proof::Strength AppendLog::strength() const {
  const auto is_the_groups = [this](const std::optional<StoredPosition>& position) {
    return position && position->epoch != 0 && !position->group.empty() && position->group == proof.group();
  };
  if (!options.enabled || state_ != State::kOn || failure_ || !is_the_groups(written_position_)) {
    return Proof::Strength::kNone;
  }
  const bool synced = syncs_always() && synced_ >= unguarded_ && is_the_groups(synced_position_);
  return synced ? Proof::Strength::kSynced : Proof::Strength::kWritten;
}

Status AppendLog::keep_proof() {
  const Proof::Strength now = strength();
  const auto& reached = now == Proof::Strength::kSynced ? synced_position_ : written_position_;
  TRY(writer_.calls.writes.make(0, [&] { return proof.keep(now, reached ? reached->place() : topology::Position{}); }));
  proof_asked_ = now;
  proof_kept_at_ = scheduler_.now();
  return {};
}

void AppendLog::update_proof() {
  const Status kept = keep_proof();
  proof_stuck_ = !kept;
  if (kept) return;
  proof_asked_ = Proof::Strength::kNone;
  if (!failure_) fail(kept.error());
}

Verdict AppendLog::admit(const Request& request) {
  if (!request.is_refused_with_writes()) return Verdict::admit();
  return Verdict::refuse(error("MISCONF Errors writing to the AOF file: {}", failure_->message));
}

void AppendLog::when_durable(std::function<void()> then) {
  if (!on() && !proof_stuck_) return then();
  note_position();
  callbacks_.push_back({writer_.appended(), std::move(then)});
  if (!failure_) write();
  sync_if_due();
  release();
}

AppendLog::Mark AppendLog::request_sync() {
  output_hold_.open_ticket();
  return requested_ = writer_.appended();
}

std::optional<std::uint64_t> AppendLog::synced_offset() const {
  if (!on()) return std::nullopt;
  const bool settled = synced_ == writer_.appended() && !effects_.pending();
  const std::optional<StoredPosition> position = settled ? data_.position() : std::nullopt;
  return position ? position->offset : synced_position_ ? synced_position_->offset : 0;
}

void AppendLog::tick() {
  if (!data_.may_write_files()) return;
  if (state_ == State::kOn) note_position();
  write();
  if (state_ != State::kNeedsBase && writer_.queued() == 0 && !proof_stuck_) recover();
  update_proof();
  sync_if_due();
  release();
  if (rewrite_is_due() && !rewriting() && !saver_.running()) std::ignore = start_rewrite();
}

bool AppendLog::rewrite_is_due() const {
  if (rewrite_scheduled_) return true;
  if (!on() || !rewrite_.may_retry()) return false;
  if (state_ == State::kNeedsBase) return true;
  if (failure_ || options.rewrite_percentage == 0 || std::cmp_less(size(), options.rewrite_min_bytes)) return false;
  return std::cmp_greater_equal(size() * 100 / std::max<std::uint64_t>(base_bytes_, 1),
                                100 + options.rewrite_percentage);
}

// From here on, writes go to a file that will follow the new base.
Status AppendLog::begin_increment() {
  TRY(prepare_directory());
  if (state_ == State::kOff) return {};
  if (state_ == State::kOn) {
    // Only the last file may have a torn end, so this one must be safe before another is listed.
    note_position();
    write();
    if (failure_) return *failure_;
    if (const Status synced = writer_.sync_now(); !synced) {
      on_sync(synced.error());
      return synced;
    }
  }
  Increment next = TRY(directory.create_increment());
  if (const Status listed = state_ == State::kOn ? directory.list(next) : Status(); !listed) {
    directory.discard(next);
    return listed;
  }
  use(std::move(next));
  return {};
}

Status AppendLog::start_rewrite() { return rewrite(true); }

Status AppendLog::rewrite(bool in_background) {
  rewrite_scheduled_ = false;
  if (const Status begun = begin_increment(); !begun) return rewrite_.record(begun);
  rewrite_covers_ = writer_.appended();
  base_position_ = data_.position();
  const auto write_base = [&](rdb::Sink sink) { return data_.write_aof_base(options.rdb_base, std::move(sink)); };
  const auto publish = [this, is_rdb = options.rdb_base](DraftFile& draft) {
    return directory.publish_base(draft, is_rdb, increment_);
  };
  if (in_background) return rewrite_.start(directory.draft_path(), write_base, publish);
  return rewrite_.run_now(directory.draft_path(), write_base, publish);
}

void AppendLog::on_rewrite_end() {
  if (rewrite_.failure()) {
    if (state_ != State::kNeedsBase) return;
    if (increment_) directory.discard(*increment_);
    use(std::nullopt);
    if (!switching_on_) fail(*rewrite_.failure());
    return;
  }
  base_bytes_ = directory.size();
  closed_bytes_ = base_bytes_ - std::min(base_bytes_, writer_.file_bytes());
  if (state_ != State::kNeedsBase) return;
  written_position_ = synced_position_ = base_position_;
  enter(State::kOn);
  if (writer_.queued() == 0) recover();
  on_sync(rewrite_covers_);
}

void AppendLog::write_info(InfoWriter& info) const {
  info.field("aof_enabled", on());
  info.field("aof_rewrite_in_progress", rewriting());
  info.field("aof_rewrite_scheduled", rewrite_scheduled_ || (state_ == State::kNeedsBase && !rewriting()));
  info.field("aof_last_rewrite_time_sec", rewrite_.last_seconds());
  info.field("aof_current_rewrite_time_sec", rewrite_.current_seconds());
  info.field("aof_last_bgrewrite_status", rewrite_.failure() ? "err" : "ok");
  info.field("aof_rewrites", rewrite_.started);
  info.field("aof_last_write_status", failure_ ? "err" : "ok");
  if (!on()) return;
  info.field("aof_current_size", size());
  info.field("aof_base_size", base_bytes_);
  info.field("aof_buffer_length", writer_.queued());
  info.field("aof_pending_bio_fsync", writer_.syncing());
}

}  // namespace redoubt::server
