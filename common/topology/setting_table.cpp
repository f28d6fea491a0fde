#include "common/topology/setting_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "common/base/text.h"
#include "common/topology/draft.h"
#include "common/topology/json.h"

namespace redoubt::topology {
namespace {

constexpr Millis kLongestDelay = std::chrono::hours(24);

template <auto kStored, auto kAsked>
constexpr SettingAccess kMember{
    .get =
        [](const GroupSettings& settings) {
          json::Value value;
          json::write(value, settings.*kStored);
          return value;
        },
    .put =
        [](ConfigureGroup& change, const json::Value& value) {
          SkippedFields skipped;
          return json::read(value, change.*kAsked, skipped);
        },
    .apply = [](GroupSettings& settings,
                const ConfigureGroup& change) { settings.*kStored = (change.*kAsked).value_or(settings.*kStored); }};
#define REDOUBT_SETTING(member) kMember<&GroupSettings::member, &ConfigureGroup::member>

SettingType boolean() { return {.kind = SettingType::Kind::kBoolean}; }
SettingType integer(std::int64_t least, std::int64_t most) { return {SettingType::Kind::kInteger, least, most}; }
SettingType duration(Millis least, Millis most) { return integer(least.count(), most.count()); }

template <typename Enum>
SettingType choice() {
  SettingType type{.kind = SettingType::Kind::kChoice};
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>(
      [&](auto each) { type.choices.push_back(json::enumerator_name(each.name)); });
  return type;
}

Verdict check_durability(const Topology&, const Group& group) {
  if (group.stock && group.is_sync()) return invalid("durability", "stock servers can only be supervised as async");
  return {};
}

Verdict check_detection(const Topology&, const Group& group) {
  if (group.stock && group.is_adaptive()) return invalid("detection", "stock servers can only have fixed detection");
  return {};
}

Verdict check_reads(const Topology&, const Group& group) {
  if (group.is_sync() || group.settings.reads == Reads::kConfirmed) return {};
  return invalid("reads", "leased reads are for sync groups: the reads of an async group never wait");
}

Verdict check_primary_zone(const Topology&, const Group& group) {
  if (group.settings.primary_zone.empty()) return {};
  const Verdict is_name = check_name(group.settings.primary_zone);
  return is_name ? is_name : invalid("primary_zone", "primary_zone: {}", is_name.error().reason);
}

Verdict check_quorum(const Topology& topology, const Group& group) {
  if (std::cmp_less_equal(group.settings.quorum, topology.voters.size())) return {};
  return invalid("quorum", "quorum must be from 1 to the number of sentinels, {}", topology.voters.size());
}

Verdict check_min_in_sync(const Topology&, const Group& group) {
  if (std::cmp_less_equal(group.settings.min_in_sync, group.size())) return {};
  return invalid("min_in_sync", "min_in_sync must be from 1 to the number of nodes, {}", group.size());
}

}  // namespace

std::span<const GroupSetting> group_settings() {
  using Scope = GroupSetting::Scope;
  static const GroupSetting rows[] = {
      {.name = "durability",
       .member = REDOUBT_SETTING(durability),
       .type = choice<Durability>(),
       .help = "sync, the default, loses no acknowledged write in a failover.",
       .sentinel_option = "durability",
       .in_first_format = true,
       .check = check_durability},
      {.name = "quorum",
       .member = REDOUBT_SETTING(quorum),
       .type = integer(1, 1000),
       .help = "Sentinels that must suspect the primary. The default is a majority.",
       .sentinel_option = "quorum",
       .in_first_format = true,
       .in_force = [](const Topology& topology, const Group& group) { return topology.quorum_of(group); },
       .check = check_quorum},
      {.name = "detection",
       .member = REDOUBT_SETTING(detection),
       .type = choice<Detection>(),
       .help = "adaptive acts on silence sooner than down_after_ms. It is the default of a sync group without one.",
       .sentinel_option = "detection",
       .check = check_detection},
      {.name = "down_after_ms",
       .member = REDOUBT_SETTING(down_after),
       .type = duration(Millis(10), kLongestDelay),
       .help = "How long a node may be silent, 1000 by default. Given without detection, it makes that fixed.",
       .sentinel_option = "down-after-milliseconds",
       .in_first_format = true},
      {.name = "min_in_sync",
       .member = REDOUBT_SETTING(min_in_sync),
       .type = integer(1, kMostNodes),
       .help = "Nodes that must hold a write: by default 2 of three or more, else 1.",
       .sentinel_option = "min-in-sync",
       .in_first_format = true,
       .in_force = [](const Topology&, const Group& group) { return group.min_in_sync(); },
       .check = check_min_in_sync},
      {.name = "reads",
       .member = REDOUBT_SETTING(reads),
       .type = choice<Reads>(),
       .help = "leased answers most reads without a round trip to the replicas. The default is confirmed.",
       .sentinel_option = "reads",
       .check = check_reads},
      {.name = "replace_after_ms",
       .member = REDOUBT_SETTING(replace_after),
       .type = duration(Millis(0), kLongestDelay * 30),
       .help = "How long a node may be down before a spare replaces it, 600000 by default. 0 is never.",
       .sentinel_option = "replace-after-milliseconds"},
      {.name = "primary_zone",
       .member = REDOUBT_SETTING(primary_zone),
       .type = {.kind = SettingType::Kind::kText},
       .help = "The zone that is preferred for the primary. Empty, the default, prefers none.",
       .sentinel_option = "primary-zone",
       .check = check_primary_zone},
      {.name = "maintenance",
       .member = REDOUBT_SETTING(maintenance),
       .type = boolean(),
       .help = "While set, the group is not failed over.",
       .scope = Scope::kChangeOnly,
       .sentinel_option = "maintenance",
       .in_first_format = true},
      {.name = "failover_timeout_ms",
       .member = REDOUBT_SETTING(failover_timeout),
       .type = duration(Millis(1), kLongestDelay),
       .scope = Scope::kSentinelOnly,
       .sentinel_option = "failover-timeout",
       .in_first_format = true},
      {.name = "parallel_syncs",
       .member = REDOUBT_SETTING(parallel_syncs),
       .type = integer(1, std::numeric_limits<int>::max()),
       .scope = Scope::kSentinelOnly,
       .sentinel_option = "parallel-syncs",
       .in_first_format = true},
  };
  static_assert(std::extent_v<decltype(rows)> == boost::mp11::mp_size<json::Fields<GroupSettings>>::value - 1,
                "each member of GroupSettings but `unknown` needs a row");
  return rows;
}

#undef REDOUBT_SETTING

Result<json::Value> SettingType::parse(std::string_view word) const {
  const std::string lower = to_lower(word);
  switch (kind) {
    case Kind::kBoolean:
      if (lower == "yes" || lower == "on") return json::Value(true);
      if (lower == "no" || lower == "off") return json::Value(false);
      return error("must be yes or no");
    case Kind::kInteger:
      if (parse_integer(word).value_or(-1) < 0) return error("must be a whole number");
      return json::Value(*parse_integer(word));
    case Kind::kText:
      return json::Value(word);
    case Kind::kChoice:
      break;
  }
  if (std::ranges::count(choices, lower) == 0) return error("must be {}", fmt::join(choices, " or "));
  return json::Value(lower);
}

Status GroupSetting::check_range(const json::Value& value) const {
  if (type.kind != SettingType::Kind::kInteger) return {};
  const auto number = value.to_number<std::int64_t>();
  if (number < type.least || number > type.most) return error("{} must be from {} to {}", name, type.least, type.most);
  return {};
}

json::Value GroupSetting::shown(const Topology& topology, const Group& group) const {
  if (in_force == nullptr) return member.get(group.settings);
  return static_cast<std::int64_t>(in_force(topology, group));
}

const GroupSetting* find_api_setting(std::string_view name) {
  for (const GroupSetting& setting : group_settings()) {
    if (setting.name == name && setting.is_in_api()) return &setting;
  }
  return nullptr;
}

GroupSettings default_settings(const Topology& topology) {
  return {.detection = topology.is_upgraded() ? Detection::kAdaptive : Detection::kFixed};
}

void apply_settings(GroupSettings& settings, const ConfigureGroup& change) {
  const bool becomes_async = change.durability == Durability::kAsync && settings.durability != Durability::kAsync;
  if (change.down_after || becomes_async) settings.detection = Detection::kFixed;
  if (becomes_async) settings.reads = Reads::kConfirmed;
  for (const GroupSetting& setting : group_settings()) setting.member.apply(settings, change);
}

Verdict check_settings(const Draft& draft, const Group& group) {
  for (const GroupSetting& setting : group_settings()) {
    if (setting.check != nullptr) TRY(setting.check(draft, group));
    const json::Value value = setting.member.get(group.settings);
    if (value == setting.member.get({})) continue;
    if (!setting.in_first_format) TRY(draft.check_upgraded());
    if (const Status fits = setting.check_range(value); !fits) {
      return invalid(std::string(setting.name), "{}", fits.error().message);
    }
  }
  return {};
}

}  // namespace redoubt::topology
