// Counts since the proxy started.
#pragma once

#include <array>
#include <cstdint>

namespace redoubt::proxy {

// Why the proxy closed a client that had not asked for it.
enum class CloseCause : std::uint8_t {
  kUnknownOutcome,  // A write may or may not have run, or an answered one is gone.
  kPartialWrite,    // Only some parts of a split command ran.
  kStateRefused,    // A node refused its login, database or subscriptions.
  kByNode,          // CLIENT KILL, a deleted user, or one of the node's limits.
  kProtocolError,
  kBufferLimit,
  kIdle,
  kGaveUp,  // It had hung up while its requests waited.
};
constexpr std::array kCloseCauseNames{"unknown_outcome", "partial_write", "state_refused", "by_node",
                                      "protocol_error",  "buffer_limit",  "idle",          "gave_up"};

struct Stats {
  std::uint64_t accepted = 0;
  std::uint64_t rejected = 0;  // For max_clients.
  std::uint64_t requests = 0;
  std::uint64_t replica_reads = 0;
  std::uint64_t resumes = 0;         // Of sessions, after a broken link.
  std::uint64_t stored_replies = 0;  // Requests that a resume answered from the group's record.
  std::uint64_t resent = 0;          // Requests that were sent again, having been refused or cut off.
  std::uint64_t timeouts = 0;        // Requests that got an error for want of a primary.
  std::array<std::uint64_t, kCloseCauseNames.size()> closed{};
};

}  // namespace redoubt::proxy
