#include "proxy/clients/connection_state.h"

#include <utility>

#include "common/base/text.h"

namespace redoubt::proxy {

TrackingMode tracking_mode_of(Argv argv) {
  TrackingMode mode{.is_on = equals_ignore_case(argv[2], "on")};
  for (std::size_t at = 3; mode.is_on && at < argv.size(); ++at) {
    const auto is = [option = argv[at]](std::string_view name) { return equals_ignore_case(option, name); };
    mode.broadcasts |= is("bcast");
    mode.opts_in |= is("optin");
    mode.opts_out |= is("optout");
    mode.has_prefixes |= is("prefix");
    if (is("prefix") || is("redirect")) ++at;
    if (is("redirect") && at < argv.size())
      mode.redirect = static_cast<std::uint64_t>(parse_integer(argv[at]).value_or(0));
  }
  return mode;
}

void ConnectionState::apply(std::string_view request) {
  const std::vector<std::string_view> argv = arguments_of(request);
  std::string kind = to_lower(argv[0]);
  if (kind == "auth") return log_in(argv.size() == 3 ? argv[1] : "default", argv.back());
  if (kind == "hello") return greet(Argv(argv).subspan(1));
  if (kind == "client") kind = to_lower(argv[1]);
  if (kind == "tracking") return track(argv, request);
  if (kind == "setinfo") kind = to_lower(argv[2]);
  settings_[kind] = request;
}

// The library's name and version stay, if a new channel's user is surely allowed to set them.
void ConnectionState::reset(bool needs_login) {
  const ConnectionState old = std::exchange(*this, {});
  if (needs_login || old.user_ != user_) return;
  for (const auto& setting : old.settings_) {
    if (setting.first.starts_with("lib-")) settings_.insert(setting);
  }
}

void ConnectionState::log_in(std::string_view user, std::string_view password) {
  user_ = user;
  login_ = resp::encode_request({"AUTH", user, password});
}

void ConnectionState::greet(Argv options) {
  if (options.empty()) return;
  protocol_ = options[0] == "3" ? resp::Protocol::kResp3 : resp::Protocol::kResp2;
  for (std::size_t at = 1; at + 1 < options.size(); at += 2) {
    if (equals_ignore_case(options[at], "setname")) {
      // Through HELLO, a name needs no permission.
      settings_["setname"] = resp::encode_request({"HELLO", options[0], "SETNAME", options[at + 1]});
    } else if (at + 2 < options.size()) {
      log_in(options[at + 1], options[at + 2]);
      ++at;
    }
  }
}

void ConnectionState::track(Argv argv, std::string_view request) {
  if (tracking_.is_on && !tracking_.has_prefixes) tracking_requests_.pop_back();
  tracking_ = tracking_mode_of(argv);
  tracking_.is_on ? void(tracking_requests_.emplace_back(request)) : tracking_requests_.clear();
}

std::vector<std::string> ConnectionState::setup() const {
  std::vector<std::string> requests;
  if (has_logged_in()) requests.push_back(login_);
  for (const auto& [kind, request] : settings_) requests.push_back(request);
  if (protocol_ == resp::Protocol::kResp3 || settings_.contains("setname")) {
    requests.push_back(resp::encode_request({"HELLO", protocol_ == resp::Protocol::kResp3 ? "3" : "2"}));
  }
  requests.insert(requests.end(), tracking_requests_.begin(), tracking_requests_.end());
  return requests;
}

}  // namespace redoubt::proxy
