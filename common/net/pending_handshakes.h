// Accepted connections that have yet to show who they are. So that they cannot keep anyone else out, they are bounded
// in number and in how many of the reserved descriptors they hold: the oldest gives way to a new one.
#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <string_view>

namespace redoubt::net {

class PendingHandshakes {
 public:
  using Evict = std::function<void(std::string_view reason)>;
  struct Entry {
    int descriptor;
    Evict evict;
  };
  // A connection counts until its place is destroyed, or until it is evicted.
  using Place = std::shared_ptr<const Entry>;

  static constexpr std::size_t kMost = 4096;

  // May first call an older connection's `on_evict`.
  [[nodiscard]] Place add(int descriptor, Evict on_evict);

 private:
  using Entries = std::list<std::weak_ptr<const Entry>>;

  void evict(Entries::iterator entry, std::string_view reason);

  Entries entries_;  // The oldest first.
};

}  // namespace redoubt::net
