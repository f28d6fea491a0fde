// The replies to a run of a session's requests, whose numbers follow each other.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/base/byte_buffer.h"
#include "common/base/function_ref.h"

namespace redoubt::server {

class ReplyLog {
 public:
  std::uint64_t first() const { return first_; }
  std::uint64_t end() const { return end_; }
  std::string_view packed() const { return packed_.view(); }  // Each reply after its length.
  std::size_t bytes() const { return packed_.size(); }

  // An empty reply stands for one that was too long to keep. If `first` is not end(), the log starts again from there.
  void add(std::uint64_t first, std::string_view reply);
  void add_packed(std::uint64_t first, std::string_view packed);  // Stops at anything malformed.
  void forget_through(std::uint64_t number);
  void for_each(FunctionRef<void(std::uint64_t number, std::string_view reply)> visit) const;

 private:
  void continue_at(std::uint64_t number);

  ByteBuffer packed_;
  std::uint64_t first_ = 1;
  std::uint64_t end_ = 1;
};

}  // namespace redoubt::server
