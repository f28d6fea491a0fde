// Writes one file after another from a forked child, and remembers how that went.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/base/function_ref.h"
#include "common/base/time.h"
#include "common/rdb/writer.h"

namespace redoubt::server {

class ChildProcess;
class DraftFile;
class Server;

class FileJob {
 public:
  using Write = FunctionRef<Status(rdb::Sink)>;
  using Publish = std::function<Status(DraftFile&)>;

  // `what` names the work in the log. `on_end` follows each outcome.
  FileJob(Server& server, std::string what, std::function<void()> on_end);
  ~FileJob();

  Status start(const std::string& draft_path, Write write, Publish publish);
  Status run_now(const std::string& draft_path, Write write, const Publish& publish);  // On this thread.
  void cancel();
  Status record(Status outcome);

  bool running() const { return child_ != nullptr; }
  const std::optional<Error>& failure() const { return failure_; }  // Of the latest attempt.
  bool may_retry() const { return !failure_ || monotonic_now() >= retry_at_; }
  // As INFO shows them: -1 if there is none.
  std::int64_t current_seconds() const;
  std::int64_t last_seconds() const { return last_seconds_; }
  std::uint64_t started = 0;

 private:
  Server& server_;
  std::string what_;
  std::function<void()> on_end_;
  std::unique_ptr<DraftFile> draft_;
  std::unique_ptr<ChildProcess> child_;
  std::optional<Error> failure_;
  Instant began_;
  Instant retry_at_;
  Seconds retry_delay_{0};
  std::int64_t last_seconds_ = -1;
};

}  // namespace redoubt::server
