// What each producer has added lately, by idempotent id, so that a retried XADD adds nothing.
// - A record lasts for `window.seconds` after its entry's time, and a producer keeps its latest `window.size`.
// - Expired records are never reported. Their memory is reclaimed a little at each new record.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "common/base/function_ref.h"
#include "common/base/time.h"
#include "server/features/types/stream/stream_id.h"

namespace redoubt::server::stream {

struct RetryWindow {
  static constexpr std::int64_t kMostSeconds = 86400;
  static constexpr std::int64_t kMostSize = 10000;

  std::int64_t seconds = 100;
  std::int64_t size = 100;
  bool operator==(const RetryWindow&) const = default;
};

// The idempotent id of IDMPAUTO: the same for the same pairs in any order, and the same as Redis's.
std::string fingerprint(std::span<const std::string_view> fields);

class Producers {
 public:
  struct Record {
    std::string token;
    Id id;
  };
  using Visit = FunctionRef<void(std::string_view producer, std::span<const Record* const> records)>;

  explicit Producers(RetryWindow window) : window_(window) {}
  Producers(const Producers& other);
  Producers& operator=(const Producers&) = delete;

  RetryWindow window() const { return window_; }
  void set_window(RetryWindow window);  // Forgets every record.

  std::optional<Id> find(std::string_view producer, std::string_view token, UnixMillis now) const;
  void record(std::string_view producer, std::string_view token, Id id, UnixMillis now);
  // Each producer that has live records, with those records, oldest first.
  void for_each(UnixMillis now, Visit visit) const;
  struct Counts {
    std::size_t producers = 0;
    std::size_t records = 0;
  };
  Counts count(UnixMillis now) const;
  std::size_t size() const { return size_; }  // Records held, expired or not.

  std::uint64_t added = 0;
  std::uint64_t duplicates = 0;

 private:
  struct History {
    std::list<Record> records;
    std::unordered_map<std::string_view, std::list<Record>::iterator> by_token;
  };

  bool has_expired(Id id, UnixMillis now) const;
  void drop(History& history, std::list<Record>::iterator record);
  void sweep(UnixMillis now);

  RetryWindow window_;
  std::map<std::string, History, std::less<>> histories_;
  std::string swept_through_;
  std::size_t size_ = 0;
};

}  // namespace redoubt::server::stream
