// Keeps etcd fit for a failover: finds out that it takes no writes before one is needed, and compacts its history,
// which grows by a whole value with each write.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "sentinel/store/etcd_call.h"

namespace redoubt::sentinel {

// A compaction ends the history of every key. Where there are other users' keys it waits until the history would
// soon stop their writes too, which an etcd that compacts itself never reaches.
bool should_compact(std::uint64_t bytes_in_use, std::uint64_t live_bytes, std::uint64_t quota, bool shared);

class EtcdUpkeep {
 public:
  struct Handlers {
    std::function<std::string()> url;         // Of the member in use.
    std::function<bool()> leads;              // Only one sentinel compacts.
    std::function<std::size_t()> live_bytes;  // In the fleet's present values.
  };

  EtcdUpkeep(Io& io, EtcdLogin& login, std::string prefix, Handlers handlers);

  void note_written(std::size_t bytes);  // By any sentinel.
  // A write was turned down. Until one passes, the trial writes are of this size.
  void note_refused(std::size_t bytes);
  const std::string& refusal() const { return refusal_; }  // Empty while etcd takes writes.

 private:
  using Answer = EtcdCall::Answer;

  void call(std::string_view path, std::string body, EtcdCall::Then then);
  void try_a_write();
  bool is_due() const;
  void read_quota();
  void measure();
  void count_keys(std::uint64_t bytes_in_use);

  Io& io_;
  std::string prefix_;
  Handlers handlers_;
  EtcdCall call_;
  Alarm alarm_;
  std::string refusal_;
  std::size_t trial_bytes_ = 0;
  std::optional<std::uint64_t> quota_;
  std::uint64_t written_ = 0;  // Since the database was last measured.
};

}  // namespace redoubt::sentinel
