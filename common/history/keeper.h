// Decides the next write that one log needs: to take entries in, move them to a page, or drop old ones.
// - Each write is conditional on the one key that it changes, and leaves the log whole. So a writer may crash after any
//   of them, several may work at once, and what each knows of each key may be out of date.
// - No clock, socket or disk.
#pragma once

#include "common/base/function_ref.h"
#include "common/control/messages.h"
#include "common/history/intake.h"
#include "common/history/retention.h"

namespace redoubt::history {

class Keeper {
 public:
  using Lookup = FunctionRef<const control::Entry*(const std::string& key)>;
  using Source = FunctionRef<Result<Intake>(std::uint64_t taken, std::size_t most_bytes)>;
  using Step = Result<std::optional<control::WriteKey>>;  // Nothing once there is nothing to do.

  Keeper(Log log, Limits limits) : log_(log), limits_(limits) {}

  Step next(Lookup keys, Source source, UnixMillis now);
  Log log() const { return log_; }
  std::uint64_t taken() const { return taken_; }  // By the head that next() last saw.

 private:
  struct KnownPage {
    topology::Version version{};
    Label label;
  };

  Step copy_to_page(Lookup keys, const Head& head) const;
  void release_frozen(Head& head, const Label& page, std::size_t stored_bytes) const;
  void freeze_oldest(Head& head) const;
  Step drop_old(Lookup keys, Head head, UnixMillis now);
  Step remove(Lookup keys, Head head, Removal removal) const;

  Log log_;
  Limits limits_;
  std::uint64_t taken_ = 0;
  std::map<std::uint64_t, KnownPage> pages_;
  std::optional<std::pair<std::uint64_t, std::chrono::sys_time<std::chrono::hours>>> reviewed_;  // Open page, and hour.
};

}  // namespace redoubt::history
