#include "clusterd/sources/mirror.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>

#include "clusterd/api/json.h"
#include "clusterd/monitoring/settings_preview.h"
#include "common/base/split.h"

namespace redoubt::clusterd::sources {
namespace {

using topology::CopiedUsers;
using topology::NodeSetting;
using topology::NodeSettings;

const NodeSetting* find_setting(const NodeSettings& settings, std::string_view name) {
  const auto found = std::ranges::find(settings, name, &NodeSetting::name);
  return found == settings.end() ? nullptr : &*found;
}

class Mirroring : public std::enable_shared_from_this<Mirroring> {
 public:
  Mirroring(const Services& services, Follower follower, const topology::Group& group,
            std::function<void(MirrorReport)> done)
      : services_(services),
        follower_(std::move(follower)),
        group_(group),
        stored_(settings_of(services.fleet.topology(), group)),
        done_(std::move(done)) {}

  void read() {
    Round round(services_);
    round.read_info(server_of(source_), info_, "replication");
    round.ask(server_of(source_), {"ACL", "LIST"}, [this](Reply reply) { their_users_ = std::move(reply); });
    round.ask(primary_of(group_), {"ACL", "LIST"}, [this](Reply reply) { our_users_ = std::move(reply); });
    for (const auto& [name, fallback] : kMirroredSettings) {
      const auto into = [name = std::string(name)](std::map<std::string, std::string>& values) {
        return [&values, name](const Result<std::string>& value) {
          if (value) values[name] = *value;
        };
      };
      round.read_setting(server_of(source_), std::string(name), into(their_settings_));
      round.read_setting(primary_of(group_), std::string(name), into(our_settings_));
    }
    round.finish([self = shared_from_this()] { self->plan(); });
  }

 private:
  void plan() {
    const bool is_group = !source_.group.empty() || (info_ && !info_->group_id.empty());
    const CopiedUsers copied = users_copied_from(source_, is_group);
    if (copied != CopiedUsers::kNone && their_users_ && our_users_) {
      users_ =
          plan_users(source_, is_group, control::parse_acl_list(*their_users_), control::parse_acl_list(*our_users_));
      mirrored_.users = users_.mirrored;
      for (const std::string& name :
           control::weakened_users(control::parse_acl_list(*their_users_), control::parse_acl_list(*our_users_))) {
        if (copied == CopiedUsers::kAll || users_.to_set.contains(name)) continue;
        report_.remarks.push_back(fmt::format(
            "User {} is protected at the source, and not here. Set users to all to copy that.", printable(name)));
      }
    } else if (copied != CopiedUsers::kNone) {
      const Error& why = (their_users_ ? our_users_ : their_users_).error();
      const bool is_needed = (source_.users || copied == CopiedUsers::kAll) && !why.message.starts_with("ERR unknown");
      (is_needed ? report_.failures : report_.remarks)
          .push_back(fmt::format("The users cannot be read: {}.", why.message));
    }
    for (const std::string& name : users_.kept_safe) report_.kept_safe.push_back(describe_kept_safe(name));
    check_settings();
  }

  void check_settings() {
    // One that the operator has changed since is theirs.
    std::erase_if(mirrored_.settings, [&](const NodeSetting& each) { return std::ranges::count(stored_, each) == 0; });
    NodeSettings wanted;
    for (const auto& [name, fallback] : kMirroredSettings) {
      const auto theirs = their_settings_.find(std::string(name));
      const auto ours = our_settings_.find(std::string(name));
      if (theirs == their_settings_.end() || ours == our_settings_.end() || theirs->second == ours->second) continue;
      const NodeSetting* stored = find_setting(stored_, name);
      if (stored != nullptr ? std::ranges::count(mirrored_.settings, *stored) > 0 : ours->second == fallback) {
        wanted.push_back({theirs->first, theirs->second});
      } else {
        report_.remarks.push_back(fmt::format("{} stays '{}', as it was set here; the source has '{}'.", name,
                                              ours->second, printable(theirs->second)));
      }
    }
    if (wanted.empty()) return record({});
    preview_settings_briefly(services_.loop, services_.links, {group_.primary_node().address}, wanted,
                             [self = shared_from_this(), wanted](const SettingsPreviews& previews) {
                               self->take_settings(wanted, previews[0]);
                             });
  }

  // As the node spells them.
  void take_settings(const NodeSettings& wanted, const Result<SettingsPreview>& preview) {
    NodeSettings changed;
    if (!preview)
      report_.failures.push_back(fmt::format("The settings cannot be copied: {}.", printable(preview.error().message)));
    for (const NodeSetting& setting : preview ? wanted : NodeSettings()) {
      const auto spelled = preview->future.find(setting.name);
      const NodeSetting taken{setting.name, spelled != preview->future.end() ? spelled->second : setting.value};
      if (std::ranges::count(stored_, taken) > 0) continue;
      mirrored_.settings.push_back(taken);
      changed.push_back(taken);
    }
    record(changed);
  }

  // The record comes first, or what was copied could pass for the operator's own.
  void record(const NodeSettings& changed) {
    if (mirrored_ == source_.mirrored) return write(changed);
    services_.fleet.propose({.change = topology::NoteSource{.group = group_.name, .mirrored = mirrored_},
                             .if_version = seen_,
                             .reads = std::vector{group_.name}},
                            [self = shared_from_this(), changed](const topology::Verdict& noted) {
                              if (noted) return self->write(changed);
                              const bool was_overtaken = self->services_.fleet.topology().version > self->seen_ &&
                                                         noted.error().kind == topology::Refusal::Kind::kStale;
                              if (was_overtaken) return mirror(self->services_, self->follower_, self->done_);
                              self->done_({.failures = {fmt::format("The users and settings cannot be recorded: {}.",
                                                                    noted.error().reason)}});
                            });
  }

  void write(const NodeSettings& changed) {
    Round round(services_);
    const auto order = [&](Words words) {
      const std::string name = printable(words[2]);
      round.ask(primary_of(group_), std::move(words), [this, name](const Reply& reply) {
        if (!reply)
          report_.failures.push_back(fmt::format("User {} cannot be copied: {}.", name, reply.error().message));
      });
    };
    for (const auto& [name, rules] : users_.to_set) {
      Words words{"ACL", "SETUSER", name, "reset"};
      for (const std::string_view rule : split(rules, ' ')) words.emplace_back(rule);
      order(std::move(words));
    }
    for (const std::string& name : users_.to_delete) order({"ACL", "DELUSER", name});
    round.finish(
        [self = shared_from_this(), changed] { changed.empty() ? self->done_(self->report_) : self->store(changed); });
  }

  void store(const NodeSettings& changed) {
    services_.fleet.propose(
        {.change = topology::ChangeNodeSettings{follower_.group, follower_.cluster, changed}},
        [self = shared_from_this()](const topology::Verdict& verdict) {
          if (!verdict)
            self->report_.failures.push_back(fmt::format("The settings cannot be stored: {}.", verdict.error().reason));
          self->done_(self->report_);
        });
  }

  const Services& services_;
  const Follower follower_;
  const topology::Group group_;
  const topology::OutsideSource& source_ = *group_.source;
  const NodeSettings stored_;
  const std::function<void(MirrorReport)> done_;
  const topology::Version seen_ = services_.fleet.topology().version;
  UserPlan users_;
  topology::Mirrored mirrored_ = source_.mirrored;
  Result<ServerInfo> info_ = Error{};
  Reply their_users_ = Error{};
  Reply our_users_ = Error{};
  std::map<std::string, std::string> their_settings_;
  std::map<std::string, std::string> our_settings_;
  MirrorReport report_;
};

}  // namespace

std::string describe_kept_safe(const std::string& user) {
  return fmt::format("User {} needs no password at the source, and stays protected here.", printable(user));
}

// Whoever names a lone server may have prepared the group's own users for it.
CopiedUsers users_copied_from(const topology::OutsideSource& source, bool is_group) {
  return source.users.value_or(source.sentinels || source.is_shard || is_group ? CopiedUsers::kAll
                                                                               : CopiedUsers::kMissing);
}

UserPlan plan_users(const topology::OutsideSource& source, bool is_group, const control::RulesByUser& theirs,
                    const control::RulesByUser& ours) {
  const bool takes_all = users_copied_from(source, is_group) == CopiedUsers::kAll;
  const auto was_mirrored = [&](const std::string& name) {
    return std::ranges::count(source.mirrored.users, name) > 0;
  };
  const std::vector<std::string> weakened = control::weakened_users(ours, theirs);
  UserPlan plan;
  for (const auto& [name, rules] : theirs) {
    const auto own = ours.find(name);
    if (own != ours.end() && !takes_all && !was_mirrored(name)) continue;
    if (std::ranges::count(weakened, name) > 0) {
      plan.kept_safe.push_back(name);
      continue;
    }
    plan.mirrored.push_back(name);
    if (own == ours.end() || control::UserRules::parse(own->second) != control::UserRules::parse(rules))
      plan.to_set[name] = rules;
  }
  for (const auto& [name, rules] : ours) {
    if (name == "default" || theirs.contains(name) || !(was_mirrored(name) || (is_group && takes_all))) continue;
    plan.to_delete.push_back(name);
    plan.mirrored.push_back(name);  // Until it is seen to be gone.
  }
  return plan;
}

void mirror(const Services& services, const Follower& follower, std::function<void(MirrorReport)> done) {
  const std::vector<const topology::Group*> groups = follower.following_in(services.fleet.topology());
  if (groups.empty()) return done({});
  std::make_shared<Mirroring>(services, follower, *groups.front(), std::move(done))->read();
}

}  // namespace redoubt::clusterd::sources
