// Starting a restore: choosing the archive and the moment, and checking or making the target.
#include <boost/json/parse.hpp>

#include "clusterd/api/changes.h"
#include "clusterd/backups/backups.h"
#include "clusterd/backups/moments.h"
#include "clusterd/fleet/gather.h"
#include "clusterd/monitoring/wording.h"
#include "clusterd/routes/backup_views.h"
#include "clusterd/routes/job_views.h"
#include "clusterd/routes/routes.h"
#include "common/base/text.h"
#include "common/control/user_rules.h"
#include "common/topology/draft.h"
#include "common/topology/setting_table.h"

namespace redoubt::clusterd {
namespace {

using backups::Archive;

// A moment that has just passed is stored within about this long.
constexpr Seconds kStreamPatience{8};
constexpr std::size_t kLongestPattern = 1024;

// A group and a cluster may share a name, so a name may begin with its kind.
struct WholeName {
  explicit WholeName(const std::string& text) : name(text) {
    if (text.starts_with("group/") || text.starts_with("cluster/")) {
      is_cluster = text.starts_with("cluster/");
      name = text.substr(text.find('/') + 1);
    }
  }

  std::string name;
  std::optional<bool> is_cluster;
};

Status check_pattern(std::string_view pattern) {
  return !pattern.empty() && pattern.size() <= kLongestPattern ? Status()
                                                               : error("must be 1 to {} bytes", kLongestPattern);
}

class RestoreCall : public std::enable_shared_from_this<RestoreCall> {
 public:
  RestoreCall(const Context& context, const RouteTable& routes, CallPtr call)
      : context_(context), routes_(routes), call_(std::move(call)), pause_(context.loop) {}

  Outcome begin() {
    if (call_->integer("at") && call_->text("backup")) return invalid("at", "Give either at or backup.");
    if (!call_->text("from") && !call_->text("backup")) return invalid("from", "Give from, or a backup's id.");
    if (call_->boolean("replace") == true && !call_->text("match")) {
      return invalid("replace", "replace goes with match. To put every key back, match *.");
    }
    if (call_->boolean("users") == true && call_->text("match"))
      return invalid("users", "With match, only keys are restored.");
    TRY(check_destination(context_));
    read_catalog();
    return {};
  }

 private:
  void read_catalog() {
    context_.backups.read_catalog([self = shared_from_this()](const Result<std::vector<Archive>>& archives) {
      self->call_->settle(archives ? self->plan(*archives) : node_failure(archives.error().message));
    });
  }

  Outcome plan(const std::vector<Archive>& archives) {
    const Result<const Archive*, Problem> archive = choose(archives);
    const Outcome planned = archive ? plan_in(**archive) : archive.error();
    if (planned && !lacks_latest_writes(**archive)) return find_target();
    // The operator may have put a damaged object back.
    if (!planned && archive && !(*archive)->damage.empty() && !std::exchange(has_rechecked_, true)) {
      context_.backups.recheck(**archive, [self = shared_from_this()](const Status&) { self->read_catalog(); });
      return {};
    }
    if (!planned && !may_become_restorable(archive ? *archive : nullptr)) return planned;
    pause_.after(Millis(200), [self = shared_from_this()] { self->read_catalog(); });
    return {};
  }

  // Of several with the name, this fleet's if it was being backed up at that moment, or else the only one that can
  // serve.
  Result<const Archive*, Problem> choose(const std::vector<Archive>& archives) const {
    const std::string from = call_->text("from").value_or("");
    const WholeName wanted(from);
    std::vector<const Archive*> found;
    for (const Archive& archive : archives) {
      const backups::Subject& subject = archive.subject;
      const bool is_named =
          subject.name == wanted.name && wanted.is_cluster.value_or(subject.is_cluster) == subject.is_cluster;
      if (from.empty() ? can_serve(archive) : is_named || subject.id == from) found.push_back(&archive);
    }
    const auto narrow = [&](auto keeps) {
      if (std::ranges::any_of(found, keeps)) std::erase_if(found, std::not_fn(keeps));
    };
    narrow([&](const Archive* archive) { return was_ours_then(*archive); });
    narrow([&](const Archive* archive) { return can_serve(*archive); });
    if (found.size() == 1) return found.front();
    const std::string where = printable(context_.backups.outlook().location);
    if (found.empty()) {
      return not_found(from.empty() ? fmt::format("{} holds no backup {}.", where, printable(*call_->text("backup")))
                                    : fmt::format("{} holds no backup of {}.", where, printable(from)));
    }
    std::vector<std::string> ids;
    ids.reserve(found.size());
    for (const Archive* archive : found) ids.push_back(archive->subject.id);
    return invalid("from",
                   fmt::format("Several archives are named {}. Name one by its id: {}.", printable(from), listed(ids)));
  }

  bool was_ours_then(const Archive& archive) const {
    const std::optional<std::int64_t> at = call_->integer("at");
    if (!at || archive.subject.fleet != context_.fleet.topology().fleet) return false;
    const std::vector<backups::Span> spans = restorable_spans(archive);
    if (spans.empty() || spans.front().from > unix_millis(*at)) return false;
    return unix_millis(*at) <= spans.back().to || present_policy(context_.fleet.topology(), archive.subject);
  }

  bool can_serve(const Archive& archive) const {
    if (const auto id = call_->text("backup")) {
      return archive.manifests.contains(*id) || std::ranges::any_of(archive.faults, [&](const std::string& fault) {
               return fault.find(*id) != std::string::npos;
             });
    }
    return plan_for_moment(archive, moment_in(archive)).ok();
  }

  UnixMillis moment_in(const Archive& archive) const {
    if (const auto at = call_->integer("at")) return unix_millis(*at);
    const std::vector<backups::Span> spans = restorable_spans(archive);
    if (spans.empty()) return context_.loop.wall();
    // If damage has made the latest moment an old one, the operator must hear that before getting it.
    UnixMillis stored = spans.back().to;
    for (const auto& [id, page] : archive.pages) stored = std::max(stored, page->to);
    return !archive.problems().empty() && stored - spans.back().to > kStreamPatience ? stored : spans.back().to;
  }

  Outcome plan_in(const Archive& archive) {
    topology::RestoreOrder order{.archive = archive.subject.id,
                                 .from = archive.subject.name,
                                 .at = moment_in(archive),
                                 .backup = call_->text("backup"),
                                 .match = call_->text("match"),
                                 .replace = call_->boolean("replace").value_or(false)};
    Result<backups::RestorePlan> plan = plan_for(archive, order);
    if (!plan)
      return to_problem(topology::invalid(order.backup ? "backup" : "at", "{}", printable(plan.error().message)));
    order.at = plan->at;
    job_.restore = std::move(order);
    plan_ = plan.take();
    return {};
  }

  // The latest moment should hold what was written before the request, if the stream is about to store that.
  bool lacks_latest_writes(const Archive& archive) const {
    constexpr Seconds kUsualLag{3};
    const std::optional<topology::BackupPolicy> policy = present_policy(context_.fleet.topology(), archive.subject);
    if (call_->integer("at") || call_->text("backup") || !policy || !policy->continuous) return false;
    return plan_.at < asked_at_ && asked_at_ - plan_.at < kUsualLag && context_.loop.wall() - asked_at_ < kUsualLag;
  }

  // Whether the stream that is being stored now has yet to reach the moment.
  bool may_become_restorable(const Archive* archive) const {
    const UnixMillis now = context_.loop.wall();
    const UnixMillis at = unix_millis(call_->integer("at").value_or(0));
    if (context_.loop.now() > deadline_ || at > now + Seconds(1) || at < now - kStreamPatience) return false;
    if (archive == nullptr) return false;
    const std::optional<topology::BackupPolicy> policy = present_policy(context_.fleet.topology(), archive->subject);
    const std::vector<backups::Span> spans = restorable_spans(*archive);
    return policy && policy->continuous && (spans.empty() || spans.front().from < at);
  }

  Outcome find_target() {
    const topology::Topology& topology = context_.fleet.topology();
    const WholeName into(*call_->text("into"));
    const topology::Group* group = into.is_cluster != true ? topology.groups.find(into.name) : nullptr;
    const bool is_cluster = into.is_cluster != false && topology.clusters.find(into.name) != nullptr;
    if (is_cluster && group != nullptr && group->cluster != into.name) {
      return invalid("into",
                     fmt::format("A group and a cluster have this name. Give group/{0} or cluster/{0}.", into.name));
    }
    if (!is_cluster && group == nullptr) return make_target(into);
    if (call_->integer("shards") || call_->integer("size")) {
      return invalid("into",
                     fmt::format("{} exists, and shards and size are for one that is made of spares.", into.name));
    }
    (is_cluster ? job_.cluster : job_.group) = into.name;
    TRY(preview_change(context_.fleet, topology::StartBackupJob{job_}));
    if (job_.restore->match) return start();
    const auto groups = backups::groups_of_whole(topology, job_.group, job_.cluster);
    gather<Result<resp::Value>>(
        groups.size() + 1,
        [&](std::size_t i, auto done) {
          i < groups.size() ? context_.links.ask_primary(*groups[i], {"INFO", "keyspace"}, done)
                            : context_.links.ask_primary(*groups[0], {"ACL", "LIST"}, done);
        },
        [self = shared_from_this()](const auto& replies) { self->call_->settle(self->check_target(replies)); });
    return {};
  }

  Outcome check_target(const std::vector<Result<resp::Value>>& replies) {
    const std::string name = job_.group + job_.cluster;
    for (const Result<resp::Value>& reply : replies) {
      if (!reply) return node_failure(fmt::format("A primary of {} does not answer: {}.", name, reply.error().message));
      if (reply->text.find("keys=") == std::string::npos) continue;
      return conflict(fmt::format(
          "{} is not empty. Restore into an empty group or cluster, or give a pattern to copy keys into this one.",
          name));
    }
    // Data that was protected must not land where anyone can read it. Users that someone has set up there stay.
    const control::RulesByUser users = control::parse_acl_list(*replies.back());
    const auto is_open = [](const std::string& rules) {
      const control::UserRules user = control::UserRules::parse(rules);
      return user.enabled && user.passwords == control::UserRules::kNoPassword;
    };
    const bool was_protected = std::ranges::any_of(plan_.manifest->users, [&](const backups::User& user) {
      return user.name == "default" && !is_open(user.rules);
    });
    const bool lets_anyone_in = users.contains("default") && is_open(users.at("default"));
    if (!call_->boolean("users") && was_protected && lets_anyone_in && users.size() > 1) {
      return invalid("users",
                     fmt::format("The data needed a password, and {} has its own users but lets anyone in. Say "
                                 "whether to restore the backup's users too.",
                                 name));
    }
    job_.restore->users = call_->boolean("users").value_or(lets_anyone_in && users.size() == 1);
    return start();
  }

  Outcome make_target(const WholeName& into) {
    if (job_.restore->match)
      return not_found(fmt::format("There is no group or cluster named {}.", printable(into.name)));
    if (const topology::Verdict named = topology::check_name(into.name); !named) {
      return invalid("into", to_problem(named.error()).detail);
    }
    const backups::Manifest& model = *plan_.manifest;
    const bool is_cluster = into.is_cluster.value_or(call_->integer("shards") || model.subject.is_cluster);
    if (!is_cluster && call_->integer("shards")) return invalid("shards", "A group has no shards.");
    const std::int64_t shards = is_cluster ? call_->integer("shards").value_or(model.shards) : 1;
    json::object fields{
        {"name", into.name}, {"size", call_->integer("size").value_or(model.size)}, {"dry_run", call_->dry_run()}};
    if (is_cluster) fields["shards"] = shards;
    for (const std::string_view name : {"durability", "detection", "down_after_ms", "reads"}) {
      fields[name] = topology::find_api_setting(name)->member.get(model.settings);
    }
    json::object settings;
    for (const auto& [name, value] : model.node_settings) {
      // The limits of all the shards add up to what they did.
      const std::optional<std::int64_t> limit = name == "maxmemory" ? parse_integer(value) : std::nullopt;
      const bool scales = limit && std::cmp_not_equal(shards, model.shards);
      settings[name] = scales ? std::to_string(*limit / shards * static_cast<std::int64_t>(model.shards)) : value;
    }
    if (!settings.empty()) fields["settings"] = std::move(settings);
    (is_cluster ? job_.cluster : job_.group) = into.name;
    job_.restore->users = call_->boolean("users").value_or(true);
    call_within(is_cluster ? "clusters" : "groups", std::move(fields));
    return {};
  }

  // As if the caller had sent that POST.
  void call_within(const std::string& path, json::object fields) {
    const Route& route = *routes_.match("POST", {path}).route;
    const auto on_answer = [self = shared_from_this()](Call&, const http::Response& response) {
      const json::value answer = json::parse(response.body);
      if (response.status >= 300) {
        return self->call_->fail(
            {response.status, fmt::format("{}{} does not exist, and cannot be made: {}", self->job_.group,
                                          self->job_.cluster, answer.at("detail").as_string().c_str())});
      }
      if (self->call_->dry_run()) {
        for (const json::value& effect : answer.at("effects").as_array())
          self->effects_.emplace_back(effect.as_string());
      }
      self->call_->settle(self->start());
    };
    const auto inner = std::make_shared<Call>(route, Call::Input{{}, call_->actor(), {}, std::move(fields)},
                                              call_->responder(), on_answer);
    inner->settle(route.handler(inner));
  }

  Outcome start() {
    if (!call_->dry_run()) {
      context_.fleet.propose({.change = topology::StartBackupJob{job_}, .actor = call_->actor().name},
                             [self = shared_from_this()](const topology::Verdict& verdict) {
                               if (!verdict) return self->call_->fail(to_problem(verdict.error()));
                               self->context_.reply_job(*self->call_, self->job_.id);
                             });
      return {};
    }
    effects_.push_back(printable(topology::backup_job_summary(job_)) + ".");
    if (plan_.spread > Millis(0))
      effects_.push_back(fmt::format("Its shards' snapshots lie up to {} apart.", spoken(plan_.spread)));
    if (job_.restore->match)
      effects_.emplace_back(job_.restore->replace ? "Keys that exist are replaced." : "Keys that exist are kept.");
    if (job_.restore->users) effects_.emplace_back("The target gets the backup's users, with their passwords.");
    effects_.emplace_back("Keys that have expired since are left out.");
    call_->reply_effects(effects_);
    return {};
  }

  const Context& context_;
  const RouteTable& routes_;
  const CallPtr call_;
  const UnixMillis asked_at_ = context_.loop.wall();
  const Instant deadline_ = context_.loop.now() + kStreamPatience;
  net::Timer pause_;
  bool has_rechecked_ = false;
  topology::Job job_{.id = context_.jobs.new_id(), .kind = topology::JobKind::kRestore};
  backups::RestorePlan plan_;
  std::vector<std::string> effects_;
};

}  // namespace

void add_restore_routes(RouteTable& routes, const Context& context) {
  using namespace schema;
  constexpr std::int64_t kLatestMoment = 253'402'300'799'999;  // The end of the year 9999.
  const Schema body = object(
      {optional("from", text(), "What was backed up: NAME, group/NAME, cluster/NAME or an archive's id."),
       {"into", text(), "NAME, group/NAME or cluster/NAME. One that does not exist is made of spares."},
       optional("at", integer(0, kLatestMoment), "The moment, in Unix milliseconds. The default is the latest."),
       optional("backup", text(), "In place of at: a backup's id."),
       optional("match", text(check_pattern),
                "Only the keys that match this pattern, into a target that may hold data."),
       optional("replace", boolean(), "With match: replace the keys that exist."),
       optional("users", boolean(),
                "Restore the users too. The default is to do so unless the target has set up its own."),
       optional("shards", integer(1, 1024), "Of a cluster that is made. The default is as many as were backed up."),
       optional("size", integer(1, topology::kMostNodes), "The nodes of each group that is made.")});
  routes.add({.method = "POST",
              .path = "/restores",
              .id = "restore",
              .summary = "Restore a backup, or a moment, into a group or a cluster.",
              .role = Role::kAdmin,
              .body = body.named("RestoreRequest"),
              .status = 202,
              .reply = job_schema(),
              .dry_run = effects(),
              .handler = [&context, &routes](const CallPtr& call) {
                return std::make_shared<RestoreCall>(context, routes, call)->begin();
              }});
}

}  // namespace redoubt::clusterd
