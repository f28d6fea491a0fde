// What a client has set on its connection, kept so that each of its channels can be made the same.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "proxy/commands/catalog.h"

namespace redoubt::proxy {

struct TrackingMode {
  std::uint64_t redirect = 0;
  bool is_on = false;
  bool broadcasts = false;
  bool opts_in = false;
  bool opts_out = false;
  bool has_prefixes = false;
};
TrackingMode tracking_mode_of(Argv argv);  // Of a CLIENT TRACKING, which need not be valid.

class ConnectionState {
 public:
  void apply(std::string_view request);    // In RESP. A node has accepted it.
  std::vector<std::string> setup() const;  // The requests that give a new channel this state.
  void reset(bool needs_login);            // As RESET does.

  resp::Protocol protocol() const { return protocol_; }
  bool has_logged_in() const { return !login_.empty(); }
  const std::string& user() const { return user_; }
  const TrackingMode& tracking() const { return tracking_; }
  bool is_monitoring() const { return settings_.contains("monitor"); }
  bool listens_to_every_group() const { return tracking_.broadcasts || is_monitoring(); }

 private:
  void log_in(std::string_view user, std::string_view password);
  void greet(Argv options);
  void track(Argv argv, std::string_view request);

  resp::Protocol protocol_ = resp::Protocol::kResp2;
  std::string user_ = "default";
  std::string login_;
  std::map<std::string, std::string, std::less<>> settings_;  // The last request of each kind.
  TrackingMode tracking_;
  std::vector<std::string> tracking_requests_;  // Prefixes add up.
};

}  // namespace redoubt::proxy
