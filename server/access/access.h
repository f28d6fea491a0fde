// The node's users, logging in, and the gate that holds each request to its user's permissions.
// A User object is changed in place, so that clients who are logged in as it follow at once.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "server/access/denial_log.h"
#include "server/core/gate.h"
#include "server/core/server.h"

namespace redoubt::server {

class Access final : public Module, private Gate {
 public:
  using Users = std::map<std::string, std::shared_ptr<User>, std::less<>>;

  explicit Access(Server& server);
  void start() override;

  Status log_in(Client& client, std::string_view name, std::string_view password);
  bool needs_login() const { return !default_->enabled || !default_->any_password; }

  const Users& users() const { return users_; }
  Status set_user(std::string_view name, Argv rules);
  bool delete_user(std::string_view name);

  Status load_file();
  Status save_file() const;

  static std::string explain(const Denial& denial, std::string_view user, bool naming_the_object);
  DenialLog denials;

 private:
  enum class ChannelDefault { kNone, kAll };
  enum class CertificateLogin { kOff, kCommonName };

  Verdict admit(const Request& request) override;
  void add_settings();
  // Every user, as the lines of an ACL file.
  std::string describe_users() const;
  // Makes the users those of such a text, or changes nothing. `source` names it in errors.
  Status replace_users(std::string_view text, std::string_view source);
  void greet(Client& client) const;
  void log_in_by_certificate(Client& client) const;
  void record(const Client& client, const Denial& denial, std::string_view user);
  User blank_user(std::string_view name) const;
  User open_default_user() const;
  Result<User> read_user(std::span<const std::string> words) const;
  void set_password(std::string_view password);
  void store(User user);
  void refresh_gate();

  Server& server_;
  Users users_;
  std::shared_ptr<User> default_;
  std::string password_;
  std::string file_;
  ChannelDefault channel_default_ = ChannelDefault::kNone;
  CertificateLogin certificate_login_ = CertificateLogin::kOff;
  std::vector<std::vector<std::string>> configured_;  // The `user` directives, until start().
};

}  // namespace redoubt::server
