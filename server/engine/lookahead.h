// Starts loading what a run of requests will touch, so that their cache misses overlap instead of following each other.
#pragma once

#include <array>

#include "server/data/keyspace/key.h"
#include "server/engine/command.h"

namespace redoubt::server {

class KeyTable;

class Lookahead {
 public:
  static constexpr std::size_t kMostRequests = 16;  // About as many cache misses as a core keeps in flight.

  // Gives the request's first argument as a Key, if it is one. That lasts until clear().
  const Key* add(const Command* command, Argv argv);
  void prefetch(const KeyTable& table) const;
  void clear() { count_ = collections_ = 0; }

 private:
  struct InCollection {
    const Key* key;
    std::string_view member;  // Empty if the request names none.
  };

  void prefetch_collections(const KeyTable& table) const;

  std::array<Key, kMostRequests> keys_;
  std::array<InCollection, kMostRequests> in_collections_;
  std::size_t count_ = 0;
  std::size_t collections_ = 0;
};

}  // namespace redoubt::server
