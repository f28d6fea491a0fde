// The recent refusals that ACL LOG shows. Repeats within a minute are counted in one entry.
#pragma once

#include <array>
#include <deque>
#include <string>

#include "common/base/time.h"
#include "server/features/access/user.h"

namespace redoubt::server {

class DenialLog {
 public:
  void add(const Denial& denial, std::string_view user, std::string_view context, std::string client, UnixMillis now);
  void reply(resp::Writer& reply, std::size_t most, UnixMillis now) const;
  void clear() { entries_.clear(); }

  std::int64_t max_entries = 128;
  std::array<std::uint64_t, 5> totals{};  // By Denial::Reason.

 private:
  struct Entry {
    Denial denial;
    std::string user;
    std::string_view context;
    std::string client;
    std::int64_t id;
    std::int64_t count;
    UnixMillis first;
    UnixMillis last;
  };

  std::deque<Entry> entries_;  // The newest first.
  std::int64_t next_id_ = 0;
};

}  // namespace redoubt::server
