// The recent tail of the replication stream. Every replica reads from this one copy, at an offset of its own.
// - Holds exactly the bytes in [begin(), end()); neither bound decreases until restart_at().
// - Bytes never move, so a view from read() lasts until drop_before() passes it.
#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <memory>
#include <string_view>

#include "server/protocol/history.h"

namespace redoubt::server {

class Backlog {
 public:
  static constexpr std::size_t kBlockBytes = 64 * 1024;

  ReplOffset begin() const { return begin_; }
  ReplOffset end() const { return end_; }
  std::size_t size() const { return bytes_between(begin_, end_); }
  std::size_t memory() const { return (blocks_.size() + (spare_ ? 1 : 0)) * kBlockBytes; }

  void append(std::string_view bytes);
  // The next contiguous piece from `offset`. Empty only at end().
  std::string_view read(ReplOffset offset) const;
  void drop_before(ReplOffset offset);
  void restart_at(ReplOffset offset);

 private:
  using Block = std::array<char, kBlockBytes>;

  std::deque<std::unique_ptr<Block>> blocks_;
  std::unique_ptr<Block> spare_;  // A steady stream reuses it, and so allocates nothing.
  ReplOffset first_block_at_{};
  ReplOffset begin_{};
  ReplOffset end_{};
};

}  // namespace redoubt::server
