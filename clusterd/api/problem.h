// What the API answers when a call fails (RFC 9457).
#pragma once

#include <string>
#include <utility>

#include "common/base/result.h"
#include "common/http/message.h"

namespace redoubt::clusterd {

struct Problem {
  int status = 500;
  std::string detail;
  std::string field;  // The body field or query parameter at fault, if one is.
};

using Outcome = Result<void, Problem>;

inline Problem invalid(std::string field, std::string detail) { return {422, std::move(detail), std::move(field)}; }
inline Problem not_found(std::string detail) { return {404, std::move(detail)}; }
inline Problem conflict(std::string detail) { return {409, std::move(detail)}; }
inline Problem node_failure(std::string detail) { return {502, std::move(detail)}; }
inline Problem unavailable(std::string detail) { return {503, std::move(detail)}; }

http::Response to_response(const Problem& problem);

}  // namespace redoubt::clusterd
