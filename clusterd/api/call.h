// One API request that has passed its route's checks, and the way to answer it. Only the first answer counts.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clusterd/api/json.h"
#include "clusterd/api/route.h"
#include "common/http/server.h"

namespace redoubt::clusterd {

enum class PageOrder { kByName, kNewestFirst };  // The second wants keys that are rising numbers.

class Call {
 public:
  struct Input {
    http::Request request;
    Actor actor;
    std::vector<std::pair<std::string_view, std::string>> parameters;
    json::object fields;  // The body's and the query's.
  };
  // Sees each answer before it leaves, and must pass it to the Responder.
  using Finish = std::function<void(Call&, http::Response)>;

  Call(const Route& route, Input input, std::shared_ptr<http::Responder> responder, Finish finish);
  ~Call();  // Answers 500 if nothing has.

  const Route& route() const { return route_; }
  const http::Request& request() const { return input_.request; }
  const Actor& actor() const { return input_.actor; }
  const std::string& parameter(std::string_view name) const;  // From the path.

  // Fields of the body or the query, which have the types that the route declares.
  const json::object& fields() const { return input_.fields; }
  std::optional<std::string> text(std::string_view name) const;
  std::optional<std::int64_t> integer(std::string_view name) const;
  std::optional<bool> boolean(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;
  bool dry_run() const { return boolean("dry_run").value_or(false); }
  std::size_t page_size() const;

  void reply(const json::value& body);  // With the route's status, or 200 to a dry run.
  void reply_no_content();
  // Sorts `items` by their field `key`, and sends the page that the query asks for.
  void reply_page(json::array items, std::string_view key, PageOrder order);
  // The same page of a long list, given its items' keys. `build` gets an index of `keys`, and only for that page.
  json::object page(const std::vector<std::string>& keys, PageOrder order,
                    const std::function<json::value(std::size_t)>& build) const;
  void reply_effects(const std::vector<std::string>& effects);
  void respond(http::Response response);
  void fail(const Problem& problem);
  // Fails the call if `outcome` is a Problem. For callbacks, which cannot return one.
  void settle(const Outcome& outcome);

  // Opens a text/event-stream instead of answering.
  std::shared_ptr<http::Responder> begin_stream();
  const std::shared_ptr<http::Responder>& responder() const { return responder_; }

 private:
  const Route& route_;
  Input input_;
  std::shared_ptr<http::Responder> responder_;
  Finish finish_;
  bool answered_ = false;
};

http::Response json_response(int status, const json::value& body);

}  // namespace redoubt::clusterd
