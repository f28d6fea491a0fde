// Gives a follower its source's users, and the settings that an application relies on.
// - No user is opened up: one that needs a password here keeps it.
// - A setting that the operator or the nodes' config files have chosen is left alone.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clusterd/sources/round.h"
#include "clusterd/sources/source_map.h"
#include "common/control/user_rules.h"

namespace redoubt::clusterd::sources {

// With their defaults.
constexpr std::pair<std::string_view, std::string_view> kMirroredSettings[] = {
    {"maxmemory", "0"}, {"maxmemory-policy", "noeviction"}, {"notify-keyspace-events", ""}};

// Sentences for the operator.
struct MirrorReport {
  std::vector<std::string> failures;   // What an application would miss after the cut-over.
  std::vector<std::string> kept_safe;  // Users that stay protected, though the source's are not.
  std::vector<std::string> remarks;
};

struct UserPlan {
  control::RulesByUser to_set;
  std::vector<std::string> to_delete;
  std::vector<std::string> kept_safe;
  std::vector<std::string> mirrored;  // Afterwards.
};

std::string describe_kept_safe(const std::string& user);
topology::CopiedUsers users_copied_from(const topology::OutsideSource& source, bool is_group);
// `is_group` if the source is made of managed Redoubt nodes, whose users are then the only ones.
UserPlan plan_users(const topology::OutsideSource& source, bool is_group, const control::RulesByUser& theirs,
                    const control::RulesByUser& ours);

void mirror(const Services& services, const Follower& follower, std::function<void(MirrorReport)> done);

}  // namespace redoubt::clusterd::sources
