#include "server/features/access/access.h"

#include <algorithm>
#include <utility>

#include "common/base/crypto.h"
#include "common/base/disk.h"
#include "common/config/settings.h"
#include "common/config/statement.h"
#include "common/control/acl_file.h"
#include "common/net/connection.h"
#include "common/tls/session.h"
#include "server/engine/client_link.h"
#include "server/engine/clients.h"
#include "server/engine/dispatcher.h"
#include "server/engine/node_facts.h"
#include "server/engine/registry.h"
#include "server/features/access/commands.h"
#include "server/features/pubsub/pubsub.h"
#include "server/net/listeners.h"

namespace redoubt::server {
namespace {

constexpr std::string_view kNoFile =
    "ERR This Redis instance is not configured to use an ACL file. You may want to specify users via the ACL SETUSER "
    "command and then issue a CONFIG REWRITE (assuming you have a Redis configuration file set) in order to store "
    "users in the Redis configuration.";

bool may_keep_listening(const PubSub& pubsub, const Client& client) {
  using enum PubSub::Kind;
  return std::ranges::all_of(std::array{kChannel, kPattern, kShard}, [&](PubSub::Kind kind) {
    return std::ranges::all_of(pubsub.subscriptions(client, kind), [&](std::string_view name) {
      return client.user->allows_channel(name, kind == kPattern);
    });
  });
}

std::string password_rule(std::string_view password) {
  return password.empty() ? std::string(control::UserRules::kNoPassword) : '#' + sha256_hex(password);
}

bool has_hash(const User& user, const std::string& hash) { return std::ranges::count(user.passwords, hash) > 0; }

void disconnect(Client& client) { client.running > 0 ? client.close_after_reply() : client.close(); }

}  // namespace

Access::Access(Registry& registry, const Clock& clock, Disk& disk, const NodeFacts& facts, Dispatcher& dispatcher,
               Clients& clients, Listeners& listeners, const PubSub& pubsub)
    : commands_(registry.commands),
      settings_(registry.settings),
      clock_(clock),
      disk_(disk),
      facts_(facts),
      dispatcher_(dispatcher),
      clients_(clients),
      pubsub_(pubsub),
      default_(std::make_shared<User>(open_default_user())) {
  users_.emplace("default", default_);
  enabled = false;
  add_settings(registry.settings);
  add_access_commands(registry.commands, *this);
  dispatcher.add_gate(GateOrder::kAccess, *this);
  listeners.needs_login = [this] { return needs_login(); };
  clients.accepted.connect([this](Client& client) {
    greet(client);
    if (certificate_login_ == CertificateLogin::kCommonName) log_in_by_certificate(client);
  });
  clients.reset.connect([this](Client& client) {
    logins_.erase(client.id);
    if (client.connected() && client.user) greet(client);
  });
  registry.reset_stats.connect([this] { denials.totals = {}; });
  registry.info.add("Stats", [this](InfoWriter& info) {
    constexpr std::string_view kSuffixes[] = {"db", "cmd", "key", "channel", "auth"};
    for (std::size_t i = 0; i < denials.totals.size(); ++i)
      info.field(fmt::format("acl_access_denied_{}", kSuffixes[i]), denials.totals[i]);
  });
}

void Access::add_settings(config::Settings& settings) {
  const auto give_password = [this](std::string_view password) {
    given_password_ = password;
    ++passwords_given_;
    return Status();
  };
  settings.add({.name = "requirepass",
                .value = {.get = [this] { return password_to_show(); }, .set = give_password},
                .help = "The default user's password; empty means none.",
                .secret = true,
                .on_change = [this]() -> Status {
                  password_ = given_password_;
                  set_password(password_);
                  sharing.changed_by_setting();
                  return {};
                },
                .irreversible = true});
  settings.add({.name = "aclfile",
                .value = config::text(file_),
                .help = "A file of `user` lines, for ACL LOAD and ACL SAVE.",
                .startup_only = true});
  settings.add({.name = "acllog-max-len",
                .value = config::integer(denials.max_entries, 0, INT64_MAX),
                .help = "How many refusals ACL LOG keeps."});
  settings.add({.name = "acl-pubsub-default",
                .value = config::choice(channel_default_, {"resetchannels", "allchannels"}),
                .help = "Whether a new user may use every channel."});
  settings.add(
      {.name = "tls-auth-clients-user",
       .value = config::choice(certificate_login_, {"off", "cn"}),
       .help = "With `CN`, a TLS client starts as the user that its certificate's common name names, if any."});
  const auto configure = [this](std::span<const std::string> words) -> Status {
    const User user = TRY(read_user(words));
    if (std::ranges::any_of(configured_, [&](const auto& earlier) { return earlier.front() == user.name; })) {
      return error("Duplicate user found. A user can only be defined once in config files");
    }
    configured_.emplace_back(words.begin(), words.end());
    return {};
  };
  const auto current = [this] {
    std::vector<std::string> lines;
    for (const auto& [name, user] : users_) {
      if (file_.empty()) lines.push_back(config::join_words(control::acl_words(name + ' ' + user->describe())));
    }
    return lines;
  };
  settings.add_directive(
      {.name = "user", .help = "`user NAME RULE...` declares an ACL user.", .apply = configure, .current = current});
}

void Access::start() {
  if (!file_.empty() && !configured_.empty())
    throw StartupError("users are declared both in the configuration and through aclfile");
  password_ = given_password_;
  if (!password_.empty()) set_password(password_);
  if (passwords_given_ > 0) declared_.password = password_rule(password_);
  password_from_flag_ = password_comes_from_flag();
  // Read again, since acl-pubsub-default may have come after them.
  for (const auto& words : std::exchange(configured_, {})) {
    User user = or_throw(read_user(words));
    declared_.lines[user.name] = user.describe();
    store(std::move(user));
  }
  if (!file_.empty()) or_throw(load_file());
  refresh_gate();
}

std::string Access::password_to_show() const {
  // A rewrite keeps a retired password, since an ACL file may rely on `requirepass` to close the default user.
  return rewriting_ || (default_->enabled && has_hash(*default_, sha256_hex(password_))) ? password_ : "";
}

bool Access::password_comes_from_flag() const {
  if (passwords_given_ == 0 || facts_.config_file.empty()) return passwords_given_ > 0;
  const auto statements = config::read_statements(facts_.config_file, settings_);
  return statements &&
         std::cmp_less(std::ranges::count(*statements, "requirepass", &config::Statement::name), passwords_given_);
}

void Access::declare_present_users() {
  declared_.lines.clear();
  for (const auto& [name, user] : users_) declared_.lines[name] = user->describe();
}

Status Access::rewrite_config(FunctionRef<Status()> rewrite) {
  rewriting_ = true;
  Status written = rewrite();
  rewriting_ = false;
  if (!written) return written;
  if (!password_from_flag_ && (declared_.password || !password_.empty())) declared_.password = password_rule(password_);
  if (file_.empty()) declare_present_users();
  sharing.configuration_changed();
  return {};
}

bool Access::login_would_pass(const Client& client) const {
  const User& user = *client.user;
  if (!user.enabled || user.any_password) return user.enabled;
  const auto login = logins_.find(client.id);
  return login != logins_.end() && (login->second.password_hash.empty() || has_hash(user, login->second.password_hash));
}

void Access::review_logins(std::string_view name, Micros age) {
  const Instant now = clock_.now();
  clients_.for_each([&](Client& client) {
    if (!client.user || !client.authenticated || client.user->name != name || login_would_pass(client)) return;
    const auto login = logins_.find(client.id);
    const Instant since = login == logins_.end() ? client.created : login->second.at;
    if (std::chrono::floor<Micros>(now - since) <= age) disconnect(client);
  });
}

void Access::review_all_logins(const control::RulesByUser& before) {
  clients_.for_each([&](Client& client) {
    if (!client.user || !client.authenticated) return;
    const auto rules = before.find(client.user->name);
    if (rules == before.end() || rules->second != client.user->describe() || !login_would_pass(client))
      disconnect(client);
  });
}

Status Access::log_in(Client& client, std::string_view name, std::string_view password) {
  const auto user = users_.find(name);
  if (user == users_.end() || !user->second->accepts(password)) {
    record(client, {Denial::Reason::kAuth, "AUTH"}, name);
    return error("WRONGPASS invalid username-password pair or user is disabled.");
  }
  client.user = user->second;
  client.authenticated = true;
  if (client.connected()) logins_[client.id] = {sha256_hex(password), clock_.now()};
  return {};
}

Status Access::set_user(std::string_view name, Argv rules) {
  if (name.find_first_of(std::string_view(" \t\r\n\v\f\0", 7)) != std::string_view::npos) {
    return error("ERR Usernames can't contain spaces or null characters");
  }
  const auto found = users_.find(name);
  User user = found == users_.end() ? blank_user(name) : *found->second;
  if (const auto applied = user.apply(rules, commands_, channel_default_ == ChannelDefault::kAll); !applied) {
    const auto& [rule, cause] = applied.error();
    return rule.empty() ? error("ERR {}", cause) : error("ERR Error in ACL SETUSER modifier '{}': {}", rule, cause);
  }
  store(std::move(user));
  return {};
}

bool Access::delete_user(std::string_view name) {
  const auto found = users_.find(name);
  if (found == users_.end()) return false;
  *found->second = blank_user(name);  // Its client may be partway through a transaction.
  clients_.for_each([&](Client& client) {
    if (client.user == found->second) disconnect(client);
  });
  users_.erase(found);
  return true;
}

std::string Access::describe_users() const {
  std::string text;
  for (const auto& [name, user] : users_) text += fmt::format("user {} {}\n", name, user->describe());
  return text;
}

Status Access::replace_users(std::string_view text, std::string_view source) {
  std::map<std::string, User> read;
  TRY(control::read_acl_file(text, source, [&](std::span<const std::string> words) -> Status {
    read.emplace(words.front(), TRY(read_user(words)));
    return {};
  }));
  declared_.lines.clear();
  for (const auto& [name, user] : read) declared_.lines[name] = user.describe();
  // A file that is silent on the default user must not undo requirepass, which may have been set on another node.
  const bool may_have_password = !password_.empty() || sharing.has_begun();
  if (!read.contains("default")) read.emplace("default", may_have_password ? *default_ : open_default_user());
  for (const auto& [name, user] : Users(users_)) {
    if (!read.contains(name)) delete_user(name);
  }
  for (auto& [name, user] : read) store(std::move(user));
  return {};
}

Status Access::load_file() {
  if (file_.empty()) return Error{std::string(kNoFile)};
  TRY(replace_users(TRY(disk_.read(file_)), file_));
  sharing.configuration_changed();
  return {};
}

Status Access::save_file() {
  if (file_.empty()) return Error{std::string(kNoFile)};
  TRY(disk_.replace(file_, describe_users(), 0600));
  declare_present_users();
  sharing.configuration_changed();
  return {};
}

std::string Access::explain(const Denial& denial, std::string_view user, bool naming_the_object) {
  if (denial.reason == Denial::Reason::kCommand)
    return fmt::format("User {} has no permissions to run the '{}' command", user, denial.object);
  if (denial.reason == Denial::Reason::kDatabase) {
    return naming_the_object ? fmt::format("User {} has no permissions to access database {}", user, denial.object)
                             : "No permissions to access database";
  }
  const std::string_view noun = denial.reason == Denial::Reason::kKey ? "key" : "channel";
  return naming_the_object ? fmt::format("User {} has no permissions to access the '{}' {}", user, denial.object, noun)
                           : fmt::format("No permissions to access a {}", noun);
}

Verdict Access::admit(const Request& request) {
  const Client& client = request.client;
  if (!client.authenticated && needs_login() && !request.command.has(Flag::kNoAuth)) {
    return Verdict::refuse(Error{resp::kNoAuth});
  }
  if (!client.user) return Verdict::admit();
  const std::optional<Denial> denial =
      client.user->check(request.command, request.argv, selection_of(client, static_cast<int>(facts_.databases)));
  if (!denial) return Verdict::admit();
  record(client, *denial, client.user->name);
  return Verdict::refuse(error("NOPERM {}", explain(*denial, client.user->name, false)));
}

void Access::greet(Client& client) const {
  client.user = default_;
  client.authenticated = !needs_login();
}

void Access::log_in_by_certificate(Client& client) {
  const tls::Session* session = client.link()->connection().tls();
  const std::string name = session == nullptr ? "" : session->peer_common_name();
  const auto user = users_.find(name);
  if (name.empty() || user == users_.end() || !user->second->enabled) return;
  client.user = user->second;
  client.authenticated = true;
  logins_[client.id] = {"", clock_.now()};
}

void Access::record(const Client& client, const Denial& denial, std::string_view user) {
  const bool scripted = client.origin == Origin::kScript;
  const Client& caller = scripted ? *dispatcher_.running_client() : client;
  const std::string_view context = scripted ? "lua" : client.transaction || client.in_exec ? "multi" : "toplevel";
  denials.add(denial, user, context, describe_client(caller), clock_.wall());
}

User Access::blank_user(std::string_view name) const { return {name, channel_default_ == ChannelDefault::kAll}; }

User Access::open_default_user() const {
  constexpr std::string_view kRules[] = {"on", "nopass", "~*", "&*", "+@all"};
  User user("default", true);
  user.apply(kRules, commands_, true).take();
  return user;
}

Result<User> Access::read_user(std::span<const std::string> words) const {
  if (words.empty()) return error("a user needs a name");
  User user = blank_user(words.front());
  const std::vector<std::string_view> rules(words.begin() + 1, words.end());
  const auto applied = user.apply(rules, commands_, channel_default_ == ChannelDefault::kAll);
  if (applied) return user;
  const std::string& rule = applied.error().rule;
  const bool secret = rule.starts_with('>') || rule.starts_with('<');
  return error("Error in user declaration '{}': {}", secret ? "(a password)" : rule, applied.error().cause);
}

void Access::set_password(std::string_view password) {
  const std::string rule = password.empty() ? "nopass" : fmt::format(">{}", password);
  const std::string_view rules[] = {"resetpass", rule};
  set_user("default", rules).take();
}

void Access::store(User user) {
  std::shared_ptr<User>& kept = users_[user.name];
  if (kept) {
    *kept = std::move(user);
  } else {
    kept = std::make_shared<User>(std::move(user));
  }
  refresh_gate();
  clients_.for_each([&](Client& client) {
    if (client.user == kept && client.subscriptions > 0 && !may_keep_listening(pubsub_, client)) disconnect(client);
  });
}

void Access::refresh_gate() {
  // Once on it stays on: a deleted user's client may still have commands to be refused.
  enabled = enabled || needs_login() || users_.size() > 1 || !default_->selectors.front().allows_everything();
}

}  // namespace redoubt::server
