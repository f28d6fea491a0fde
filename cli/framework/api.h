// A client of the REST API that waits for each answer. Paths are relative to /api/v1.
#pragma once

#include <boost/json/value.hpp>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "cli/framework/command.h"

namespace redoubt::http {
struct FetchRequest;
}

namespace redoubt::tls {
class Context;
}

namespace redoubt::cli {

namespace json = boost::json;

struct Request {
  std::string method;
  std::string path;
  json::object body;
};

class Api {
 public:
  Api(std::string url, std::string token, std::shared_ptr<const tls::Context> tls, std::string prefix = "/api/v1")
      : url_(std::move(url)), prefix_(std::move(prefix)), token_(std::move(token)), tls_(std::move(tls)) {}
  // From the options that every command takes, the environment, or this host's own fleet.
  static Result<Api, Failure> of(const Arguments& arguments);

  Result<json::value, Failure> send(const Request& request) const;
  Result<json::value, Failure> get(std::string path) const { return send({"GET", std::move(path)}); }
  // The items of every page, up to `most`. `on_page` sees each page whole.
  Result<json::array, Failure> list(const std::string& path, std::size_t most = -1,
                                    const std::function<void(const json::value&)>& on_page = {}) const;
  // Passes on the body of an event stream, until it ends.
  Outcome stream(const std::string& path, std::function<void(std::string_view)> on_data) const;

 private:
  Result<std::string, Failure> fetch(const std::string& path, http::FetchRequest request) const;

  std::string url_;
  std::string prefix_;
  std::string token_;
  std::shared_ptr<const tls::Context> tls_;  // Null for an http URL.
};

// "/groups" and "a b" as "/groups/a%20b".
std::string path_to(std::string_view collection, std::string_view name, std::string_view rest = "");
std::string with_query(const std::string& path, std::string_view name, std::string_view value);

// A string as it is, null as "-", and anything else as JSON.
std::string text_of(const json::value& value);
inline std::string field(const json::value& object, std::string_view name) { return text_of(object.at(name)); }
// The first item whose field `name` is `value`, or null.
const json::value* find_by(const json::value& items, std::string_view name, std::string_view value);

}  // namespace redoubt::cli
