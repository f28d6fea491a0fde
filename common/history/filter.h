// Which entries a reader wants, and which pages it need not read again to find them.
#pragma once

#include <limits>

#include "common/history/log.h"

namespace redoubt::history {

struct Filter {
  std::optional<std::string> group;
  std::optional<std::string> kind;
  std::optional<std::string> actor;
  std::optional<std::string> name;
  UnixMillis since = UnixMillis::min();  // This and `until` are included.
  UnixMillis until = UnixMillis::max();
  std::uint64_t after = 0;  // These two ids are not.
  std::uint64_t before = std::numeric_limits<std::uint64_t>::max();

  bool matches(const Entry& entry) const;
};

// Stays true of a sealed page, since that only ever loses entries.
class PageDigest {
 public:
  explicit PageDigest(const Page& page);

  bool may_match(const Filter& filter) const;
  std::uint64_t first_id() const { return first_id_; }  // The largest number if the page is empty.

 private:
  std::uint64_t first_id_ = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t last_id_ = 0;
  UnixMillis oldest_ = UnixMillis::max();
  UnixMillis newest_ = UnixMillis::min();
  std::vector<std::size_t> words_;  // The sorted hashes of its groups, kinds, actors and names.
};

}  // namespace redoubt::history
