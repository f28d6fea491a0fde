// The table of group settings. A row gives a setting its checks, its field in the API, its part in a group's ETag, its
// flag, its key in a fleet file and its SENTINEL SET option. Values pass through it as the API's JSON.
#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/topology/group_settings.h"
#include "common/topology/refusal.h"

namespace redoubt::topology {

struct Draft;
struct Group;
struct Topology;

// The values that a setting takes. Each user switches on `kind`, so the compiler lists those that a new kind concerns.
struct SettingType {
  enum class Kind { kBoolean, kInteger, kChoice, kText };

  Kind kind = Kind::kBoolean;
  std::int64_t least = 0;  // Of an integer, as is the next. A duration is a number of milliseconds.
  std::int64_t most = 0;
  std::vector<std::string> choices;

  // Reads text as it is, and any other word in any case: yes, no, on or off for a boolean. An error says what the word
  // must be. It checks no range.
  Result<boost::json::value> parse(std::string_view word) const;
};

// Reaches one setting's member of GroupSettings and of ConfigureGroup.
struct SettingAccess {
  boost::json::value (*get)(const GroupSettings& settings);
  // False if the member cannot hold `value`.
  bool (*put)(ConfigureGroup& change, const boost::json::value& value);
  void (*apply)(GroupSettings& settings, const ConfigureGroup& change);
};

struct GroupSetting {
  // Where it can be given, besides SENTINEL SET. The command line and fleet files follow the API.
  enum class Scope { kCreateAndChange, kChangeOnly, kSentinelOnly };

  // The API's field and the fleet file's key. With hyphens it is the flag. That of a duration ends in "_ms".
  std::string_view name;
  SettingAccess member;
  SettingType type;  // The default may lie outside it, to stand for a value that `in_force` works out.
  std::string_view help;
  Scope scope = Scope::kCreateAndChange;
  std::string_view sentinel_option;  // Its name in SENTINEL SET, if it has one.
  // Otherwise it keeps its default while the topology is in the first format, whose sentinels would drop it.
  bool in_first_format = false;
  std::size_t (*in_force)(const Topology& topology, const Group& group) = nullptr;
  Verdict (*check)(const Topology& topology, const Group& group) = nullptr;  // What its type cannot say.

  bool is_in_api() const { return scope != Scope::kSentinelOnly; }
  Status check_range(const boost::json::value& value) const;
  // What the API shows.
  boost::json::value shown(const Topology& topology, const Group& group) const;
};

std::span<const GroupSetting> group_settings();
const GroupSetting* find_api_setting(std::string_view name);

// Of a new group of managed nodes, before those that it was given are applied.
GroupSettings default_settings(const Topology& topology);
// Takes over the values that `change` gives. Unless it gives `detection` too, a `down_after` makes that fixed, and so
// does a change to `async`, in which a wrong suspicion can lose writes.
void apply_settings(GroupSettings& settings, const ConfigureGroup& change);
Verdict check_settings(const Draft& draft, const Group& group);

}  // namespace redoubt::topology
