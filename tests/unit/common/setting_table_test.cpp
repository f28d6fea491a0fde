#include "common/topology/setting_table.h"

#include <gtest/gtest.h>

#include <set>

#include "common/control/messages.h"

namespace redoubt::topology {
namespace {

// Each choice, or the ends of a range.
std::vector<std::string> words_for(const SettingType& type) {
  switch (type.kind) {
    case SettingType::Kind::kBoolean:
      return {"yes", "no"};
    case SettingType::Kind::kInteger:
      return {std::to_string(type.least), std::to_string(type.most)};
    case SettingType::Kind::kText:
      return {"Zone-a"};
    case SettingType::Kind::kChoice:
      break;
  }
  return type.choices;
}

// A group and a fleet that are large enough for any value.
class SettingTable : public testing::Test {
 protected:
  SettingTable() {
    fleet.voters.resize(1000);
    CreateGroup create{.name = "g"};
    for (std::uint16_t port = 1; port <= kMostNodes; ++port) {
      create.nodes.push_back({{std::to_string(port)}, {"run"}, {"::1", port}});
    }
    fleet = topology::apply(fleet, create, {}).take();
  }

  // The change travels as JSON, as it does to a sentinel.
  Result<Topology, Refusal> after_setting(const GroupSetting& setting, const boost::json::value& value) const {
    ConfigureGroup change{.group = "g"};
    if (!setting.member.put(change, value)) return invalid(std::string(setting.name), "it does not fit");
    const control::Message sent = control::decode(control::encode(control::Propose{.change = change})).take();
    return topology::apply(fleet, std::get<control::Propose>(sent).change, {});
  }

  Topology fleet;
};

TEST_F(SettingTable, DetectionIsAdaptiveOnlyForANewSyncGroupWithoutDownAfterOrWhenAskedFor) {
  const auto detection_after = [&](const ConfigureGroup& change) {
    GroupSettings settings = default_settings(fleet);
    apply_settings(settings, change);
    return settings.detection;
  };
  EXPECT_EQ(detection_after({.durability = Durability::kSync}), Detection::kAdaptive);
  EXPECT_EQ(detection_after({.down_after = Seconds(1)}), Detection::kFixed);
  EXPECT_EQ(detection_after({.durability = Durability::kAsync}), Detection::kFixed);
  EXPECT_EQ(detection_after({.down_after = Seconds(1), .detection = Detection::kAdaptive}), Detection::kAdaptive);
  fleet.format = kFirstFormat;
  EXPECT_EQ(detection_after({}), Detection::kFixed);
}

TEST_F(SettingTable, AnAsyncGroupHasNoLeases) {
  fleet = topology::apply(fleet, ConfigureGroup{.group = "g", .reads = Reads::kLeased}, {}).take();
  fleet = topology::apply(fleet, ConfigureGroup{.group = "g", .durability = Durability::kAsync}, {}).take();
  EXPECT_EQ(fleet.groups.find("g")->settings.reads, Reads::kConfirmed);
  EXPECT_FALSE(topology::apply(fleet, ConfigureGroup{.group = "g", .reads = Reads::kLeased}, {}));
}

TEST_F(SettingTable, EachRowChangesItsOwnSettingAndNoOther) {
  for (const GroupSetting& setting : group_settings()) {
    for (const std::string& word : words_for(setting.type)) {
      SCOPED_TRACE(fmt::format("{} {}", setting.name, word));
      const boost::json::value value = setting.type.parse(word).take();
      const Result<Topology, Refusal> changed = after_setting(setting, value);
      ASSERT_TRUE(changed) << changed.error().reason;
      const Group& group = changed->groups.front();
      EXPECT_TRUE(setting.shown(*changed, group) == value);
      for (const GroupSetting& other : group_settings()) {
        EXPECT_TRUE(other.member.get(group.settings) == (&other == &setting ? value : other.member.get({})))
            << other.name;
      }
    }
  }
}

TEST_F(SettingTable, EachRowRefusesWhatIsOutsideItsType) {
  for (const GroupSetting& setting : group_settings()) {
    SCOPED_TRACE(setting.name);
    EXPECT_EQ(setting.type.parse("no such value").ok(), setting.type.kind == SettingType::Kind::kText);
    std::vector<boost::json::value> wrong{"no such value", -1};
    if (setting.type.kind == SettingType::Kind::kInteger) wrong.emplace_back(setting.type.most + 1);
    for (const boost::json::value& value : wrong) {
      const Result<Topology, Refusal> changed = after_setting(setting, value);
      ASSERT_FALSE(changed);
      EXPECT_EQ(changed.error().field, setting.name);
    }
  }
}

TEST_F(SettingTable, EachRowHasItsOwnNamesAndShowsADefaultWithinItsType) {
  std::set<std::string_view> names;
  std::set<std::string_view> options;
  for (const GroupSetting& setting : group_settings()) {
    SCOPED_TRACE(setting.name);
    EXPECT_TRUE(names.insert(setting.name).second);
    EXPECT_TRUE(setting.sentinel_option.empty() || options.insert(setting.sentinel_option).second);
    EXPECT_FALSE(setting.is_in_api() ? setting.help.empty() : setting.sentinel_option.empty());
    EXPECT_EQ(find_api_setting(setting.name), setting.is_in_api() ? &setting : nullptr);
    if (setting.type.kind != SettingType::Kind::kInteger) continue;
    const auto shown = setting.shown(fleet, fleet.groups.front()).to_number<std::int64_t>();
    EXPECT_TRUE(shown >= setting.type.least && shown <= setting.type.most);
  }
}

TEST_F(SettingTable, TheFirstFormatTakesOnlyTheSettingsOfTheFirstRelease) {
  const std::set<std::string_view> first{"durability",  "quorum",         "down_after_ms",      "min_in_sync",
                                         "maintenance", "parallel_syncs", "failover_timeout_ms"};
  fleet.format = kFirstFormat;
  for (const GroupSetting& setting : group_settings()) {
    for (const std::string& word : words_for(setting.type)) {
      const boost::json::value value = setting.type.parse(word).take();
      EXPECT_EQ(after_setting(setting, value).ok(), first.contains(setting.name) || value == setting.member.get({}))
          << setting.name;
    }
  }
}

TEST(ConfigureGroupMessage, IsSpeltAsTheFirstReleaseReadsIt) {
  const ConfigureGroup change{"g", Durability::kAsync, 2, Millis(500), 1, true, Millis(9000), 3};
  EXPECT_EQ(control::encode(control::Propose{1, change}),
            R"({"Propose":{"id":1,"change":{"ConfigureGroup":{"group":"g","durability":"async","quorum":2,)"
            R"("down_after":500,"min_in_sync":1,"maintenance":true,"failover_timeout":9000,"parallel_syncs":3,)"
            R"("sealed_pass":[]}}}})");
}

}  // namespace
}  // namespace redoubt::topology
