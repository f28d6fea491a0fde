#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "common/base/buffer_memory.h"
#include "server/engine/command.h"

namespace redoubt::server {

// A request that outlives the input it was read from.
class StoredRequest {
 public:
  explicit StoredRequest(Argv argv);
  StoredRequest(StoredRequest&&) = default;  // A copy would be left with views of the original.

  Argv argv() const { return views_; }
  std::size_t bytes() const { return text_.size() + views_.size() * sizeof(std::string_view); }

 private:
  buffer::Vector<char> text_;
  buffer::Vector<std::string_view> views_;
};

// What a client has queued since MULTI.
struct Transaction {
  struct Queued {
    const Command* command;
    StoredRequest request;
  };

  void add(const Command& command, Argv argv, Flag call_flags);

  buffer::Vector<Queued> queue;
  std::optional<std::size_t> last_select;  // Its place in the queue.
  std::size_t bytes = 0;
  Flag any_has = Flag::kNone;    // Flags that some queued command has.
  Flag any_lacks = Flag::kNone;  // Of kLoading and kStale, those that some queued command lacks.
  bool failed = false;           // A command was refused, so EXEC will be.
};

}  // namespace redoubt::server
