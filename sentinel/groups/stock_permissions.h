// What follows when stock servers do not let the sentinels change their roles.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "sentinel/groups/group_watch.h"

namespace redoubt::sentinel {

constexpr std::string_view kGrantRights = "Give the sentinels' user +slaveof on each of the group's servers.";

// The refusal of a stock replica that answers and could not be promoted; empty if there is none.
std::string lacking_rights(const GroupWatch& watch);
// Refuses a change of primary that the stock servers would not carry out.
Verdict check_stock_rights(const std::map<std::string, GroupWatch>& groups, const Change& change);

}  // namespace redoubt::sentinel
