// The node's users, logging in, and the gate that holds each request to its user's permissions.
// A User object is changed in place, so that clients who are logged in as it follow at once.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/function_ref.h"
#include "common/base/signal.h"
#include "server/engine/client.h"
#include "server/engine/gate.h"
#include "server/features/access/declared_users.h"
#include "server/features/access/denial_log.h"

namespace redoubt {
class Disk;
}
namespace redoubt::config {
class Settings;
}

namespace redoubt::server {

class Dispatcher;
class Listeners;
class PubSub;
struct NodeFacts;
struct Registry;

class Access final : private Gate {
 public:
  using Users = std::map<std::string, std::shared_ptr<User>, std::less<>>;

  // How a group or cluster keeps its nodes' users the same. Left as it is, the node's users are its own.
  struct Sharing {
    std::function<bool()> has_begun = [] { return false; };  // Users may have come from another node.
    std::function<bool()> replicates_changes = [] { return false; };
    Signal<Call&> changed_by_command;  // By an ACL command, which the listener may replicate.
    Signal<> changed_by_setting;       // By CONFIG SET requirepass.
    Signal<> configuration_changed;    // It has been loaded or written, and agrees with the users in force.
  };

  Access(Registry& registry, const Clock& clock, Disk& disk, const NodeFacts& facts, Dispatcher& dispatcher,
         Clients& clients, Listeners& listeners, const PubSub& pubsub);
  void start();

  Status log_in(Client& client, std::string_view name, std::string_view password);
  bool needs_login() const { return !default_->enabled || !default_->any_password; }

  const Users& users() const { return users_; }
  Status set_user(std::string_view name, Argv rules);
  bool delete_user(std::string_view name);

  Status load_file();
  Status save_file();
  // Runs `rewrite`, which writes the present settings to the config file.
  Status rewrite_config(FunctionRef<Status()> rewrite);
  const DeclaredUsers& declared() const { return declared_; }  // As of the last load or rewrite.
  std::string open_rules() const { return open_default_user().describe(); }

  // For a change of this user that another node made `age` ago. Closes the clients that have logged in since then and
  // could not do so now.
  void review_logins(std::string_view name, Micros age);
  // The users have been replaced. Closes each client whose user differs, or whose login would not pass now.
  void review_all_logins(const control::RulesByUser& before);

  static std::string explain(const Denial& denial, std::string_view user, bool naming_the_object);
  const CommandTable& commands() const { return commands_; }
  const Clock& clock() const { return clock_; }

  DenialLog denials;
  Sharing sharing;
  // A client's line in CLIENT LIST, for ACL LOG.
  std::function<std::string(const Client&)> describe_client = [](const Client&) { return std::string(); };

 private:
  enum class ChannelDefault { kNone, kAll };
  enum class CertificateLogin { kOff, kCommonName };
  struct Login {
    std::string password_hash;  // Empty for a certificate.
    Instant at;
  };

  Verdict admit(const Request& request) override;
  void add_settings(config::Settings& settings);
  // Every user, as the lines of an ACL file.
  std::string describe_users() const;
  // Makes the users those of such a text, or changes nothing. `source` names it in errors.
  Status replace_users(std::string_view text, std::string_view source);
  void greet(Client& client) const;
  void log_in_by_certificate(Client& client);
  bool login_would_pass(const Client& client) const;
  std::string password_to_show() const;
  bool password_comes_from_flag() const;
  void declare_present_users();
  void record(const Client& client, const Denial& denial, std::string_view user);
  User blank_user(std::string_view name) const;
  User open_default_user() const;
  Result<User> read_user(std::span<const std::string> words) const;
  void set_password(std::string_view password);
  void store(User user);
  void refresh_gate();

  const CommandTable& commands_;
  const config::Settings& settings_;
  const Clock& clock_;
  Disk& disk_;
  const NodeFacts& facts_;
  const Dispatcher& dispatcher_;
  Clients& clients_;
  const PubSub& pubsub_;
  Users users_;
  std::shared_ptr<User> default_;
  std::string password_;
  std::string given_password_;       // Until it takes effect, which a failed CONFIG SET does not.
  std::size_t passwords_given_ = 0;  // How often `requirepass` has been set.
  bool password_from_flag_ = false;  // So it outranks the config file's.
  bool rewriting_ = false;
  DeclaredUsers declared_;
  std::map<ClientId, Login> logins_;  // A client that has not logged in is absent.
  std::string file_;
  ChannelDefault channel_default_ = ChannelDefault::kNone;
  CertificateLogin certificate_login_ = CertificateLogin::kOff;
  std::vector<std::vector<std::string>> configured_;  // The `user` directives, until start().
};

}  // namespace redoubt::server
