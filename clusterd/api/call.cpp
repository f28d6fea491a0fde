#include "clusterd/api/call.h"

#include <algorithm>

namespace redoubt::clusterd {

namespace {

constexpr std::int64_t kDefaultPageSize = 100;

std::string key_text(const json::value& key) { return key.is_string() ? std::string(key.get_string()) : to_text(key); }

bool comes_before(const std::string& a, const std::string& b, PageOrder order) {
  if (order == PageOrder::kByName) return a < b;
  return a.size() == b.size() ? a > b : a.size() > b.size();
}

}  // namespace

http::Response json_response(int status, const json::value& body) {
  return {status, {{"Content-Type", "application/json"}}, to_text(body)};
}

Call::Call(const Route& route, Input input, std::shared_ptr<http::Responder> responder, Finish finish)
    : route_(route), input_(std::move(input)), responder_(std::move(responder)), finish_(std::move(finish)) {}

Call::~Call() {
  if (!answered_) responder_->respond(to_response({500, "The call was dropped before it had an answer."}));
}

const std::string& Call::parameter(std::string_view name) const {
  const auto found = std::ranges::find_if(input_.parameters, [&](const auto& entry) { return entry.first == name; });
  REDOUBT_CHECK(found != input_.parameters.end());
  return found->second;
}

std::optional<std::string> Call::text(std::string_view name) const {
  const json::value* value = input_.fields.if_contains(name);
  if (value == nullptr || !value->is_string()) return std::nullopt;
  return std::string(value->get_string());
}

std::optional<std::int64_t> Call::integer(std::string_view name) const {
  const json::value* value = input_.fields.if_contains(name);
  if (value == nullptr || !value->is_int64()) return std::nullopt;
  return value->get_int64();
}

std::optional<bool> Call::boolean(std::string_view name) const {
  const json::value* value = input_.fields.if_contains(name);
  if (value == nullptr || !value->is_bool()) return std::nullopt;
  return value->get_bool();
}

std::vector<std::string> Call::texts(std::string_view name) const {
  std::vector<std::string> texts;
  if (const json::value* value = input_.fields.if_contains(name)) {
    for (const json::value& item : value->as_array()) texts.emplace_back(item.as_string());
  }
  return texts;
}

std::size_t Call::page_size() const { return static_cast<std::size_t>(integer("limit").value_or(kDefaultPageSize)); }

void Call::reply(const json::value& body) {
  http::Response response = json_response(dry_run() ? 200 : route_.status, body);
  if (const json::value* id = response.status == 202 ? body.as_object().if_contains("id") : nullptr) {
    response.headers.emplace_back("Location", fmt::format("{}/jobs/{}", kApiPrefix, key_text(*id)));
  }
  respond(std::move(response));
}

void Call::reply_no_content() { respond({.status = 204}); }

void Call::reply_page(json::array items, std::string_view key, PageOrder order) {
  std::vector<std::string> keys;
  for (const json::value& item : items) keys.push_back(key_text(item.at(key)));
  reply(page(keys, order, [&](std::size_t index) { return std::move(items[index]); }));
}

json::object Call::page(const std::vector<std::string>& keys, PageOrder order,
                        const std::function<json::value(std::size_t)>& build) const {
  const std::optional<std::string> cursor = text("cursor");
  std::vector<std::size_t> ahead;
  for (std::size_t index = 0; index < keys.size(); ++index) {
    if (!cursor || comes_before(*cursor, keys[index], order)) ahead.push_back(index);
  }
  const auto count = std::min(ahead.size(), page_size());
  std::ranges::partial_sort(ahead, ahead.begin() + static_cast<std::ptrdiff_t>(count),
                            [&](std::size_t a, std::size_t b) { return comes_before(keys[a], keys[b], order); });
  json::object shown;
  json::array& items = shown["items"].emplace_array();
  for (std::size_t i = 0; i < count; ++i) items.push_back(build(ahead[i]));
  shown["next_cursor"] = count < ahead.size() ? json::value(keys[ahead[count - 1]]) : json::value();
  return shown;
}

void Call::reply_effects(const std::vector<std::string>& effects) {
  reply(json::object{{"dry_run", true}, {"effects", to_array(effects)}});
}

void Call::respond(http::Response response) {
  if (!std::exchange(answered_, true)) finish_(*this, std::move(response));
}

void Call::fail(const Problem& problem) { respond(to_response(problem)); }

void Call::settle(const Outcome& outcome) {
  if (!outcome) fail(outcome.error());
}

std::shared_ptr<http::Responder> Call::begin_stream() {
  answered_ = true;
  responder_->begin_stream({.headers = {{"Content-Type", "text/event-stream"}, {"X-Accel-Buffering", "no"}}});
  return responder_;
}

}  // namespace redoubt::clusterd
