#include "cli/framework/api.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "cli/framework/local_host.h"
#include "cli/framework/tls.h"
#include "common/base/text.h"
#include "common/config/command_line.h"
#include "common/http/client.h"
#include "common/os/asio_loop.h"

namespace redoubt::cli {

namespace {

constexpr Seconds kPatience{60};

Failure failure_of(const http::Response& response) {
  boost::system::error_code failure;
  const json::value problem = json::parse(response.body, failure);
  const json::value* detail = problem.find_pointer("/detail", failure);
  std::string message = detail != nullptr ? text_of(*detail) : fmt::format("the server answered {}", response.status);
  Failure refusal(response.status == 503 ? Exit::kUnavailable : Exit::kFailed, std::move(message));
  if (response.status == 401 || response.status == 403 || response.status == 429) refusal.code = Exit::kForbidden;
  refusal.status = response.status;
  if (const json::value* input = problem.find_pointer("/field", failure)) refusal.field = text_of(*input);
  return refusal;
}

}  // namespace

Result<Api, Failure> Api::of(const Arguments& arguments) {
  const char* from_environment = std::getenv("REDOUBT_URL");
  std::string url = from_environment != nullptr ? from_environment : "http://127.0.0.1:8080";
  if (arguments.has("--url")) url = arguments.text("--url");
  const std::optional<OwnFleet> own = find_own_fleet(arguments);
  if (own) url = own->url;
  if (url.find("://") == std::string::npos) url = (arguments.has("--cacert") ? "https://" : "http://") + url;
  while (url.ends_with('/')) url.pop_back();
  if (const Status usable = http::check_url(url); !usable) return Failure(Exit::kUsage, usable.error().message);

  const char* variable = std::getenv("REDOUBT_TOKEN") != nullptr ? "REDOUBT_TOKEN" : "REDOUBT_ADMIN_TOKEN";
  Result<std::string> token = config::read_secret(variable, arguments.text("--token-file"));
  if (own && token && token->empty()) token = config::read_secret(variable, own->token_file);
  if (!token) return Failure(Exit::kForbidden, token.error().message);
  if (token->empty())
    return Failure(Exit::kForbidden,
                   "no token: set REDOUBT_TOKEN or REDOUBT_ADMIN_TOKEN, or use --token-file. On a host of the fleet, "
                   "root needs none");
  if (token->find_first_of("\r\n") != std::string::npos) return Failure(Exit::kForbidden, "a token is one line");
  if (!to_lower(url).starts_with("https:")) return Api(url, *token, nullptr);
  return Api(url, *token, TRY(load_tls(arguments)));
}

Result<std::string, Failure> Api::fetch(const std::string& path, http::FetchRequest request) const {
  request.url = fmt::format("{}{}{}", url_, prefix_, path);
  if (!token_.empty()) request.headers.emplace_back("Authorization", "Bearer " + token_);
  request.timeout = kPatience;
  request.tls = tls_.get();
  os::AsioLoop loop;
  Result<http::Response> response = Error{};
  const auto fetch = http::Fetch::start(loop, std::move(request), [&](Result<http::Response> outcome) {
    response = std::move(outcome);
    loop.stop();
  });
  loop.run();
  if (!response) return Failure(Exit::kUnavailable, fmt::format("cannot reach {}: {}", url_, response.error().message));
  if (response->status >= 300) return failure_of(*response);
  return std::move(response->body);
}

Result<json::value, Failure> Api::send(const Request& request) const {
  http::FetchRequest sent{.method = request.method};
  if (!request.body.empty()) {
    sent.headers.emplace_back("Content-Type", "application/json");
    sent.body = json::serialize(request.body);
  }
  const std::string body = TRY(fetch(request.path, std::move(sent)));
  if (body.empty()) return json::value(json::object());
  boost::system::error_code failure;
  json::value value = json::parse(body, failure);
  if (failure) return Failure(Exit::kUnavailable, fmt::format("{} does not answer as a cluster daemon does", url_));
  return value;
}

Result<json::array, Failure> Api::list(const std::string& path, std::size_t most,
                                       const std::function<void(const json::value&)>& on_page) const {
  json::array items;
  std::optional<std::string> cursor;
  while (items.size() < most) {
    const std::string sized =
        with_query(path, "limit", std::to_string(std::min<std::size_t>(most - items.size(), 1000)));
    const json::value page = TRY(get(cursor ? with_query(sized, "cursor", *cursor) : sized));
    for (const json::value& item : page.at("items").as_array()) items.push_back(item);
    if (on_page) on_page(page);
    if (page.at("next_cursor").is_null()) break;
    cursor = field(page, "next_cursor");
  }
  return items;
}

Outcome Api::stream(const std::string& path, std::function<void(std::string_view)> on_data) const {
  TRY(fetch(path, {.headers = {{"Accept", "text/event-stream"}}, .on_data = std::move(on_data)}));
  return {};
}

std::string path_to(std::string_view collection, std::string_view name, std::string_view rest) {
  return fmt::format("{}/{}{}", collection, http::url_encode(name), rest);
}

std::string with_query(const std::string& path, std::string_view name, std::string_view value) {
  return fmt::format("{}{}{}={}", path, path.find('?') == std::string::npos ? '?' : '&', name, http::url_encode(value));
}

std::string text_of(const json::value& value) {
  if (value.is_null()) return "-";
  if (value.is_double()) return fmt::format("{:.1f}", value.get_double());
  return value.is_string() ? std::string(value.get_string()) : json::serialize(value);
}

const json::value* find_by(const json::value& items, std::string_view name, std::string_view value) {
  for (const json::value& item : items.as_array()) {
    if (field(item, name) == value) return &item;
  }
  return nullptr;
}

}  // namespace redoubt::cli
