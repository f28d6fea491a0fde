#pragma once

#include <memory>
#include <vector>

#include "server/command/command.h"

namespace redoubt::server {

// A request that outlives the input it was read from.
class StoredRequest {
 public:
  explicit StoredRequest(Argv argv);
  Argv argv() const { return views_; }
  std::size_t bytes() const { return size_ + views_.size() * sizeof(std::string_view); }

 private:
  std::size_t size_ = 0;
  std::unique_ptr<char[]> text_;
  std::vector<std::string_view> views_;
};

// What a client has queued since MULTI.
struct Transaction {
  struct Queued {
    const Command* command;
    StoredRequest request;
  };

  void add(const Command& command, Argv argv, Flag call_flags);

  std::vector<Queued> queue;
  std::size_t bytes = 0;
  Flag any_has = Flag::kNone;    // Flags that some queued command has.
  Flag any_lacks = Flag::kNone;  // Of kLoading and kStale, those that some queued command lacks.
  bool failed = false;           // A command was refused, so EXEC will be.
};

}  // namespace redoubt::server
