// HTTP messages as plain values. Beast stays behind server.h and client.h.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/net/address.h"

namespace redoubt::http {

using Headers = std::vector<std::pair<std::string, std::string>>;

// The first header of that name, in any letter case.
std::optional<std::string_view> find_header(const Headers& headers, std::string_view name);

struct Request {
  std::string method;
  std::string target;  // The path and query, still percent-encoded.
  Headers headers;
  std::string body;
  net::Address remote;
};

struct Response {
  int status = 200;
  Headers headers;
  std::string body;
};

}  // namespace redoubt::http
