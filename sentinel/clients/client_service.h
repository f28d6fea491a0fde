// The sentinel as Redis clients see it: their sessions, their commands and their subscriptions. No sockets.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "common/config/trust.h"
#include "common/resp/writer.h"
#include "sentinel/clients/command_names.h"
#include "sentinel/clients/pending_script.h"
#include "sentinel/clients/route_feed.h"
#include "sentinel/clients/user_file.h"
#include "sentinel/clients/users.h"
#include "sentinel/core/sentinel.h"

namespace redoubt::sentinel {

struct Session {
  struct Tracking {
    std::int64_t redirect = 0;
    std::set<std::string> prefixes;
    bool broadcast = false;
    bool opt_in = false;
    bool opt_out = false;
    bool no_loop = false;
    bool caching_said = false;
  };
  enum class Replies : std::uint8_t { kOn, kOff, kSkipNext };

  std::uint64_t id = 0;
  net::Address remote;
  Instant opened;
  std::string user;  // Empty until it has logged in.
  std::string name;
  std::string library;
  std::string library_version;
  std::set<std::string> channels;
  std::set<std::string> patterns;
  std::optional<Tracking> tracking;
  bool no_evict = false;
  Replies replies = Replies::kOn;
  bool muted = false;  // The present request gets no reply.
  ByteBuffer output;
  resp::Writer reply{output};
  bool waiting = false;        // For the store; no further request may run.
  bool closing = false;        // Once its output is sent.
  std::function<void()> wake;  // Its output, `waiting` or `closing` changed outside one of its own requests.

  std::size_t subscriptions() const { return channels.size() + patterns.size(); }
};

class ClientService;

struct Call {
  ClientService& service;
  Sentinel& sentinel;
  Session& session;
  resp::Argv arguments;  // After the command's name, and its subcommand's.
  resp::Writer& reply;

  // Makes the session wait. The result answers +OK or the refusal, or as `answer` does if that is given.
  Store::Done defer(std::function<void(resp::Writer&, const control::Outcome&)> answer = {}) const;
};

struct Command {
  std::string_view name;
  std::string_view subcommand;
  std::size_t least;  // Arguments.
  std::size_t most;
  std::string_view categories;  // Each between spaces.
  Status (*run)(const Call&);   // An error is the whole reply.
  std::string_view usage;       // For HELP.
};

constexpr std::size_t kAnyNumber = ~std::size_t{0};
constexpr std::string_view kAdmin = " admin slow dangerous ";

std::span<const Command> connection_commands();
std::span<const Command> sentinel_commands();
std::string error_text(const Refusal& refusal);
Status write_help(const Call& call, std::string_view command);

class ClientService {
 public:
  struct Facts {
    std::map<std::string, User> users;  // From the config file; "default" is always there.
    std::optional<UserFile> user_file;  // Its users take their place.
    bool all_channels = false;          // acl-pubsub-default.
    CommandNames command_names;
    bool protected_mode = true;
    config::Trust protected_commands = config::Trust::kNobody;
    std::uint16_t port = 0;
    std::int64_t process_id = 0;
    std::string config_file;
    std::function<std::vector<PendingScript>()> scripts;
    std::function<void()> shut_down;
  };

  // Throws StartupError if the ACL file cannot be loaded.
  ClientService(Sentinel& sentinel, Facts facts);

  // The caller sets its `wake`.
  std::shared_ptr<Session> open(net::Address remote);
  void close(const Session& session) { sessions_.erase(session.id); }
  void execute(Session& session, resp::Argv request);
  void publish(std::string_view channel, std::string_view payload);
  // Replaces those of the configuration. The ones in the store still outrank them.
  void declare_users(Users users);

  const Facts& facts() const { return facts_; }
  const std::map<std::string, User>& users() const { return users_; }
  const std::map<std::uint64_t, std::shared_ptr<Session>>& sessions() const { return sessions_; }
  RouteFeed& routes() { return routes_; }
  Instant started() const { return started_; }
  std::uint64_t connections_received() const { return last_id_; }
  std::uint64_t commands_processed() const { return commands_; }

  // ACL SETUSER keeps a user's rules under this key, and ACL DELUSER an empty value.
  static std::string user_key(std::string_view name) { return "sentinel/user/" + std::string(name); }

 private:
  Status dispatch(Session& session, resp::Argv request);
  void load_users();

  Sentinel& sentinel_;
  Facts facts_;
  RouteFeed routes_{sentinel_.io(), sentinel_.store()};
  std::map<std::string, User> users_;
  std::map<std::uint64_t, std::shared_ptr<Session>> sessions_;
  Instant started_;
  std::uint64_t last_id_ = 0;
  std::uint64_t commands_ = 0;
};

}  // namespace redoubt::sentinel
