// The AOF while the node runs: appending, syncing, rewriting, and holding replies until their writes are safe.
// - A batch's replies leave once it is written; under `appendfsync always`, once it is synced.
// - When the files stop matching the data (after a full copy, or a failed sync, which may have dropped pages), the
//   log needs a new base. Until that is published the old files stay as they were, and nothing counts as synced.
// - The Proof is kept in step with what the files hold, before each confirmation.
#pragma once

#include <deque>
#include <optional>

#include "common/aof/checksum.h"
#include "server/durability/persistence/aof_directory.h"
#include "server/durability/persistence/aof_writer.h"
#include "server/durability/persistence/file_job.h"
#include "server/durability/persistence/position.h"
#include "server/durability/persistence/proof.h"
#include "server/engine/effects.h"
#include "server/engine/gate.h"
#include "server/engine/output_hold.h"

namespace redoubt::server {

class Dispatcher;
class LiveData;
class Saver;
class SetAside;
class Ticker;
struct NodeFacts;

enum class SyncPolicy { kAlways, kEverySecond, kNever };

struct AofOptions {
  bool enabled = false;
  SyncPolicy sync = SyncPolicy::kEverySecond;
  bool rdb_base = true;
  bool cut_torn_tail = true;
  bool timestamps = false;
  std::int64_t rewrite_percentage = 100;
  std::int64_t rewrite_min_bytes = 64 << 20;
};

// As a Gate it refuses writes while the disk fails.
class AppendLog final : private EffectSink, private OutputHolder, private Gate {
 public:
  using Mark = AofWriter::Mark;

  AppendLog(Registry& registry, net::Scheduler& scheduler, Disk& disk, net::Threads& threads, Ticker& ticker,
            const NodeFacts& facts, Dispatcher& dispatcher, Effects& effects, OutputHold& output_hold,
            const LiveData& data, Saver& saver, SetAside& set_aside);

  AofOptions options;
  AofDirectory directory;
  Proof proof;
  // synced() has grown, or the log was switched off. It may come during a long script.
  Signal<> advanced;
  Signal<> began_failing;
  // The files in the directory were not loaded, and may hold what no other file does. They are set aside before new
  // ones are written.
  bool has_unloaded_files = false;

  // After start-up loading. `resume` says that the directory's files are what was loaded.
  Status open(bool resume);
  Status apply_options();
  void data_replaced();
  Status flush_for_exit();
  void update_proof();
  bool is_failing() const { return failure_.has_value(); }
  const AofDiskCalls& disk_calls() const { return writer_.calls; }  // For any thread.
  // Keeps the AOF from falling behind an RDB file that is made now, or from seeming to.
  void note_snapshot();

  bool on() const { return state_ != State::kOff; }
  bool switching_on() const { return switching_on_; }
  bool rewriting() const { return rewrite_.running(); }
  Status start_rewrite();
  Status rewrite_now() { return rewrite(false); }  // On this thread.
  void schedule_rewrite() { rewrite_scheduled_ = true; }

  bool syncs_always() const { return on() && !switching_on_ && options.sync == SyncPolicy::kAlways; }
  void when_durable(std::function<void()> then);
  Mark request_sync();  // Whatever the policy. Returns the mark that covers the writes so far.
  Mark synced() const { return synced_; }
  std::optional<Error> why_not_durable() const {
    return failure_ || state_ == State::kOn ? failure_ : rewrite_.failure();
  }
  std::optional<std::uint64_t> synced_offset() const;
  const std::optional<StoredPosition>& synced_position() const { return synced_position_; }

  void write_info(InfoWriter& info) const;

 private:
  enum class State { kOff, kNeedsBase, kOn };
  template <typename T>
  struct Waiting {
    Mark mark;
    T what;
  };

  void on_effects(std::span<const Effect> unit, const Client* source) override;
  void on_batch(const Batch& batch) override;
  Verdict admit(const Request& request) override;

  void enter(State state);
  void use(std::optional<Increment> increment);
  void note_position(bool even_if_idle = false);
  void write();
  void sync_if_due();
  void on_sync(const Result<Mark>& outcome);
  void fail(const Error& cause);
  void recover();
  void release();
  Proof::Strength strength() const;
  Status keep_proof();
  Status prepare_directory();
  void tick();

  Status begin_increment();
  Status rewrite(bool in_background);
  void on_rewrite_end();
  bool rewrite_is_due() const;
  std::uint64_t size() const { return closed_bytes_ + writer_.file_bytes(); }

  net::Scheduler& scheduler_;
  Effects& effects_;
  OutputHold& output_hold_;
  const LiveData& data_;
  const Saver& saver_;
  SetAside& set_aside_;
  State state_ = State::kOff;
  bool switching_on_ = false;  // By CONFIG SET. No promise is made before the first base is in.
  std::optional<Error> failure_;

  AofWriter writer_;
  EffectEncoder encoder_;
  aof::Checksum unnoted_;  // Of what follows the last position.
  std::optional<Increment> increment_;
  std::optional<StoredPosition> noted_position_;
  Mark noted_at_{};
  std::int64_t noted_second_ = 0;

  Mark file_synced_{};  // Counts only once the file is listed.
  Mark synced_{};
  Mark requested_{};
  Instant last_sync_;
  // What the listed files reach, and what of that is synced.
  std::optional<StoredPosition> written_position_;
  std::optional<StoredPosition> synced_position_;
  std::optional<Waiting<StoredPosition>> syncing_position_;
  std::optional<StoredPosition> base_position_;  // Of the rewrite under way.
  Mark released_{};
  std::deque<Waiting<Ticket>> tickets_;
  std::deque<Waiting<std::function<void()>>> callbacks_;

  Proof::Strength proof_asked_ = Proof::Strength::kNone;
  Instant proof_kept_at_;
  bool proof_stuck_ = false;  // It says more than is true, and cannot be changed.
  Mark unguarded_{};          // Past the last write that could be confirmed, or read, without a sync.

  FileJob rewrite_;
  bool rewrite_scheduled_ = false;
  Mark rewrite_covers_{};
  std::uint64_t base_bytes_ = 0;    // After the last rewrite, or of the base file at start-up.
  std::uint64_t closed_bytes_ = 0;  // All but what the writer has added to its file.
};

}  // namespace redoubt::server
