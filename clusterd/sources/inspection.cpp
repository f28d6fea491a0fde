#include "clusterd/sources/inspection.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <set>

#include "clusterd/sources/locator.h"
#include "clusterd/sources/mirror.h"
#include "common/base/text.h"

namespace redoubt::clusterd::sources {
namespace {

using topology::OutsideSource;

constexpr std::size_t kMostForeignKeysNamed = 100;
constexpr std::size_t kTypedAtOnce = 1000;

struct Need {
  enum class Of { kAny, kStock, kStockGroup, kCluster, kRedoubt };

  Words example;
  std::size_t name_words;
  std::string_view purpose;
  bool is_needed;
  Of of = Of::kAny;
};

const std::vector<Need>& needs() {
  using enum Need::Of;
  static const std::vector<Need> all = {
      {{"psync", "?", "-1"}, 1, "to copy the data", true},
      {{"replconf"}, 1, "to copy the data", true},
      {{"info"}, 1, "to measure the lag", true},
      {{"cluster", "nodes"}, 2, "to find the shards", true, kCluster},
      {{"acl", "list"}, 2, "to copy the users", false},
      {{"config", "get", "maxmemory"}, 2, "to copy the settings", true},
      {{"config", "set", "maxmemory", "0"}, 2, "to fence it", true, kStock},
      {{"redoubt", "standby", "check", "x"}, 2, "to fence it", true, kRedoubt},
      {{"config", "rewrite"}, 2, "to keep it fenced through a restart", false, kStock},
      {{"client", "pause", "0"}, 2, "to spare clients errors at the cut-over", false},
      {{"client", "unpause"}, 2, "to end that pause", false},
      {{"replicaof", "no", "one"}, 1, "to make it follow, as the way back", false, kStockGroup},
      {{"scan", "0"}, 1, "to check the keys", false},
      {{"type", "key"}, 1, "to check the keys", false},
  };
  return all;
}

class Inspector : public std::enable_shared_from_this<Inspector> {
 public:
  Inspector(const Services& services, Inspection found, std::optional<net::Address> node,
            std::function<void(Result<Inspection>)> done)
      : services_(services), found_(std::move(found)), node_(std::move(node)), done_(std::move(done)) {}

  void read_servers() {
    Round round(services_);
    found_.primaries.assign(found_.map.shards.size(), Error{});
    for (std::size_t i = 0; i < found_.primaries.size(); ++i) {
      round.read_info({found_.map.shards[i].primary, found_.source.login}, found_.primaries[i], "everything");
    }
    round.ask(server_, {"ACL", "LIST"}, [this](const Reply& reply) {
      if (reply) their_users_ = control::parse_acl_list(*reply);
      if (reply || !reply.error().message.starts_with("NOPERM") || found_.source.users == topology::CopiedUsers::kNone)
        return;
      found_.obstacles.emplace_back(
          "Its users cannot be read, so the copy would not be protected as it is. Grant acl|list, or copy no users and "
          "create them yourself.");
    });
    round.ask(server_, {"FT._LIST"}, [this](const Reply& reply) {
      for (const resp::Value& index : reply ? reply->items : std::vector<resp::Value>())
        found_.indexes.push_back(index.text);
    });
    for (const auto& [name, fallback] : kMirroredSettings) {
      round.read_setting(server_, std::string(name),
                         [this, name = std::string(name)](const Result<std::string>& value) {
                           if (value) found_.settings[name] = *value;
                         });
    }
    round.finish([self = shared_from_this()] { self->read_rights(); });
  }

 private:
  const ServerInfo& first() const { return *found_.primaries.front(); }

  bool applies(const Need& need) const {
    using enum Need::Of;
    const bool is_group = !first().group_id.empty();
    if (need.of == kCluster) return found_.source.is_shard;
    if (need.of == kStockGroup) return !is_group && !found_.source.is_shard;
    return need.of == kAny || (need.of == kRedoubt) == is_group;
  }

  void read_rights() {
    for (std::size_t i = 0; i < found_.primaries.size(); ++i) {
      if (!found_.primaries[i])
        return done_(error("{}: {}", to_string(found_.map.shards[i].primary), found_.primaries[i].error().message));
    }
    Round round(services_);
    const std::string& user = found_.source.login.user;
    for (const Need& need : needs()) {
      if (!applies(need)) continue;
      const std::size_t i = found_.rights.size();
      found_.rights.push_back({fmt::format("{}", fmt::join(std::span(need.example).first(need.name_words), "|")),
                               need.purpose, need.is_needed});
      Words words{"ACL", "DRYRUN", user.empty() ? "default" : user};
      std::ranges::copy(need.example, std::back_inserter(words));
      round.ask(server_, std::move(words), [this, i](const Reply& reply) {
        if (reply) found_.rights[i].granted = reply->text == "OK";
        if (!reply && reply.error().message.find("not found") != std::string::npos) found_.rights[i].granted = false;
      });
    }
    if (node_) ask_node(round, {*node_});
    round.finish([self = shared_from_this()] { self->judge(); });
  }

  void ask_node(Round& round, const Server& node) {
    std::set<std::string> used;
    for (const Result<ServerInfo>& info : found_.primaries)
      used.insert(info->commands_used.begin(), info->commands_used.end());
    for (const std::string& command : first().is_redoubt ? std::set<std::string>() : used) {
      // A cluster's own housekeeping is no concern of an application.
      if (command.starts_with("cluster|") || command.starts_with("module|")) continue;
      round.ask(node, {"COMMAND", "INFO", command}, [this, command](const Reply& reply) {
        if (reply && reply->items.size() == 1 && reply->items[0].is_null()) found_.lacking_commands.push_back(command);
      });
    }
    round.read_setting(node, "databases", [this](const Result<std::string>& value) {
      databases_ = value ? parse_integer(*value) : std::nullopt;
    });
    round.ask(node, {"ACL", "LIST"}, [this](const Reply& reply) {
      if (reply) our_users_ = control::parse_acl_list(*reply);
    });
  }

  void judge() {
    std::vector<std::string>& obstacles = found_.obstacles;
    std::vector<std::string>& remarks = found_.remarks;
    for (const Right& right : found_.rights) {
      if (right.granted != false) continue;
      (right.is_needed ? obstacles : remarks)
          .push_back(fmt::format("The login may not run {}, which it needs {}.", right.command, right.purpose));
    }
    std::int64_t highest = 0;
    for (const Result<ServerInfo>& info : found_.primaries) {
      if (!info->databases.empty()) highest = std::max(highest, info->databases.rbegin()->first);
    }
    if (found_.source.is_shard && found_.map.shards.size() > 1 && highest > 0) {
      obstacles.push_back(
          fmt::format("It has keys in database {}, and a cluster of several groups serves only database 0.", highest));
    } else if (databases_ && highest >= *databases_ && !found_.source.is_shard) {
      obstacles.push_back(
          fmt::format("It has keys in database {}, and the nodes have {} databases.", highest, *databases_));
    }
    if (!first().is_primary)
      remarks.emplace_back("It is a replica. It can be copied, but the cut-over needs its primary.");
    if (!first().is_redoubt && !found_.indexes.empty())
      remarks.emplace_back("Its search indexes are not copied. Create them again after the cut-over.");
    if (!node_) remarks.emplace_back("The fleet has no node yet, so the commands in use were not checked.");
    if (their_users_) {
      found_.users.emplace();
      for (const auto& [name, rules] : *their_users_) found_.users->push_back(name);
      for (const std::string& name : control::weakened_users(our_users_, *their_users_)) {
        remarks.push_back(describe_kept_safe(name));
      }
    }
    done_(std::move(found_));
  }

  const Services& services_;
  Inspection found_;
  const std::optional<net::Address> node_;
  const std::function<void(Result<Inspection>)> done_;
  const Server server_{found_.map.shards.front().primary, found_.source.login};
  std::optional<control::RulesByUser> their_users_;
  control::RulesByUser our_users_;
  std::optional<std::int64_t> databases_;
};

}  // namespace

void discover(const Services& services, OutsideSource source,
              std::function<void(OutsideSource, Result<SourceMap>)> done) {
  const auto info = std::make_shared<Result<ServerInfo>>(Error{});
  Round round(services);
  if (!source.sentinels) round.read_info(server_of(source), *info);
  round.finish([&services, source = std::move(source), info, done = std::move(done)]() mutable {
    source.is_shard = *info && (*info)->is_cluster;
    locate(services, {source}, [source, done](Result<SourceMap> map) { done(source, std::move(map)); });
  });
}

void inspect(const Services& services, OutsideSource source, std::optional<net::Address> node,
             std::function<void(Result<Inspection>)> done) {
  discover(
      services, std::move(source),
      [&services, node = std::move(node), done = std::move(done)](OutsideSource known, Result<SourceMap> map) {
        if (!map) return done(map.error());
        std::make_shared<Inspector>(services, Inspection{std::move(known), map.take()}, node, done)->read_servers();
      });
}

void find_foreign_keys(const Services& services, OutsideSource source, const WalkCursor& from,
                       std::function<void(Result<ForeignKeys>)> done) {
  discover(services, std::move(source),
           [&services, from, done = std::move(done)](const OutsideSource& known, const Result<SourceMap>& map) {
             if (!map) return done(map.error());
             std::vector<Server> servers;
             for (const OutsideShard& shard : map->shards) servers.push_back({shard.primary, known.login});
             const auto found = std::make_shared<ForeignKeys>();
             const auto visit = [&services, servers, found](const KeyPage& page,
                                                            const std::function<void(Status)>& next) {
               const auto outcome = std::make_shared<Status>();
               Round round(services);
               for (const std::string& key : page.keys) {
                 const auto take = [found, outcome, key, database = page.database](const Reply& type) {
                   ++found->examined;
                   // A key whose slot is on the move is met on the other shard, or by the copy itself.
                   if (!type && !type.error().message.starts_with("MOVED") && !type.error().message.starts_with("ASK"))
                     *outcome = type.error();
                   if (!type || is_common_type(type->text)) return;
                   if (found->count++ < std::int64_t{kMostForeignKeysNamed})
                     found->first.push_back({database, key, type->text});
                 };
                 round.ask(servers[page.server], {"TYPE", key}, take, page.database);
               }
               round.finish([next, outcome] { next(*outcome); }, Seconds(5));
             };
             walk_keys(services, {servers, from, services.loop.now() + Seconds(1), kTypedAtOnce, visit},
                       [found, done](const auto& next) {
                         if (!next) return done(next.error());
                         found->next = *next;
                         done(*found);
                       });
           });
}

}  // namespace redoubt::clusterd::sources
