// Writes one file after another from a forked child, and remembers how that went.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/base/clock.h"
#include "common/base/function_ref.h"
#include "common/net/threads.h"
#include "common/rdb/writer.h"
#include "server/engine/registry.h"

namespace redoubt::server {

class DraftFile;

class FileJob {
 public:
  using Write = FunctionRef<Status(rdb::Sink)>;
  using Publish = std::function<Status(DraftFile&)>;

  // `what` names the work in the log. `on_end` follows each outcome.
  FileJob(const Clock& clock, Disk& disk, net::Threads& threads, const LatencyEvents& took, std::string what,
          std::function<void()> on_end);
  ~FileJob();

  Status start(const std::string& draft_path, Write write, Publish publish);
  Status run_now(const std::string& draft_path, Write write, const Publish& publish);  // On this thread.
  void cancel();
  Status record(Status outcome);

  bool running() const { return child_ != nullptr; }
  const std::optional<Error>& failure() const { return failure_; }  // Of the latest attempt.
  bool may_retry() const { return !failure_ || clock_.now() >= retry_at_; }
  // As INFO shows them: -1 if there is none.
  std::int64_t current_seconds() const;
  std::int64_t last_seconds() const { return last_seconds_; }
  std::uint64_t started = 0;

 private:
  const Clock& clock_;
  Disk& disk_;
  net::Threads& threads_;
  const LatencyEvents& took_;
  std::string what_;
  std::function<void()> on_end_;
  std::unique_ptr<DraftFile> draft_;
  std::unique_ptr<net::Child> child_;
  std::optional<Error> failure_;
  Instant began_;
  Instant retry_at_;
  Seconds retry_delay_{0};
  std::int64_t last_seconds_ = -1;
};

}  // namespace redoubt::server
