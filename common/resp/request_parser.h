// Finds requests, multi-bulk or inline, in a stream of bytes.
// - Arguments are views of the input; those of inline requests are views of the parser, until release().
// - Nothing is reserved for a claimed length, and a request that arrives in pieces is scanned in linear time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

namespace redoubt::resp {

struct RequestLimits {
  std::int64_t max_bulk_bytes = 512LL * 1024 * 1024;
  bool unauthenticated = false;  // Allows only requests small enough to be a login.
};
// For a stream from another node, which has already accepted whatever it sends.
constexpr RequestLimits kNoLimits{.max_bulk_bytes = INT64_MAX / 2};

class RequestParser {
 public:
  // Appends the arguments of the request at the front of `input`, and returns its size in bytes: 0 if it is not whole
  // yet, in which case the next call must start at the same request. An empty request has a size and no arguments.
  Result<std::size_t> parse(std::string_view input, std::vector<std::string_view>& arguments,
                            const RequestLimits& limits = {});
  void abandon() { checked_bytes_ = 0; }  // The next call may start at another request.
  void release() { inline_words_.clear(); }

 private:
  Result<std::size_t> parse_inline(std::string_view input, std::vector<std::string_view>& arguments);
  Result<std::size_t> parse_bulks(std::string_view input, std::vector<std::string_view>& arguments,
                                  const RequestLimits& limits);

  // How far an unfinished request has been checked.
  std::size_t checked_bytes_ = 0;
  std::int64_t bulks_left_ = 0;
  std::forward_list<std::vector<std::string>> inline_words_;
};

}  // namespace redoubt::resp
