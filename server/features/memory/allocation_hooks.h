// Hooks that are set once for the whole process.
#pragma once

namespace redoubt::server {

class BufferBudget;

// Makes a failed allocation leave its cause in the log, and counts what TLS allocates as buffers.
// Call it first: OpenSSL takes no new allocator once it has been used.
void install_allocation_hooks();

// While it lives, the reply to a read grows only as far as `budget` has room. Make it on the command thread.
class ReplyGrowthHook {
 public:
  explicit ReplyGrowthHook(BufferBudget& budget);
  ReplyGrowthHook(const ReplyGrowthHook&) = delete;
  ~ReplyGrowthHook();
};

}  // namespace redoubt::server
