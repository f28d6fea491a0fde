// The two ends of a full copy. On the wire it is an RDB stream in one of two frames:
//   $<length>\r\n<rdb>   or, when the length is not known beforehand,   $EOF:<mark>\r\n<rdb><mark>
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/base/disk.h"
#include "common/base/random.h"
#include "common/net/connection.h"
#include "common/net/scheduler.h"
#include "common/net/threads.h"

namespace redoubt::server {

class Codecs;
class Storage;
struct Snapshot;
enum class ForeignKeys;

// How much of a copy may wait in memory for a slower party.
constexpr std::size_t kCopyWindowBytes = 1024 * 1024;

// Yields the framed snapshot of the moment at which it was started. It may be destroyed inside on_done only.
// Its handlers may run during a long script, so that the replicas do not time out in the middle of a copy.
class CopySender {
 public:
  struct Services {
    net::Scheduler& scheduler;
    Disk& disk;
    net::Threads& threads;
    Entropy& entropy;
    const Storage& storage;
  };
  struct Handlers {
    std::function<void(std::string_view)> on_bytes;
    std::function<void(Status)> on_done;
  };

  // Unless `diskless`, the snapshot goes through a nameless file in the working directory, to learn its length.
  static Result<std::unique_ptr<CopySender>> start(const Services& services, bool diskless, Handlers handlers);
  ~CopySender();

  void set_paused(bool paused);
  bool has_begun() const { return !file_ || !child_; }  // Until then the replicas may be sent empty lines.

 private:
  CopySender(net::Scheduler& scheduler, Handlers handlers);
  Status start_through_pipe(const Services& services);
  Status start_through_file(const Services& services);
  void on_child_exit(Status outcome);
  void send_file();
  void finish(Status outcome);

  Handlers handlers_;
  net::Timer timer_;
  bool paused_ = false;
  std::unique_ptr<net::Child> child_;
  std::unique_ptr<net::Connection> pipe_;
  std::unique_ptr<File> file_;
};

// Loads a copy aside, on a thread of its own, while the node goes on serving its old data.
class CopyReceiver {
 public:
  struct Handlers {
    std::function<void()> on_room;                  // wants_more() may be true again.
    std::function<void(Result<Snapshot>)> on_done;  // May destroy the receiver.
  };

  // `header` is the frame's first line, without its line break.
  static Result<std::unique_ptr<CopyReceiver>> start(net::Threads& threads, const Codecs& codecs,
                                                     std::string_view header, std::size_t databases,
                                                     ForeignKeys foreign, Handlers handlers);
  ~CopyReceiver();

  // Returns how many of the bytes belong to the copy.
  std::size_t feed(std::string_view bytes);
  bool wants_more() const;
  std::uint64_t received() const { return received_; }
  std::int64_t total() const { return total_; }  // -1 if it is not known.

 private:
  struct Load;
  CopyReceiver() = default;

  std::shared_ptr<Load> load_;
  std::unique_ptr<net::Connection> pipe_;
  std::uint64_t received_ = 0;
  std::int64_t total_ = -1;
};

}  // namespace redoubt::server
