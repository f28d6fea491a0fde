// What a sentinel does with the fields of a newer release.
#include <gtest/gtest.h>

#include <map>

#include "common/topology/json.h"
#include "sentinel/core/reconstruction.h"
#include "sentinel/messages/codec.h"
#include "tests/unit/sentinel/virtual_sentinels.h"

namespace redoubt::sentinel {
namespace {

// The records within T that have no UnknownFields, each with its number of fields.
template <typename T>
void find_closed_records(std::map<std::string_view, std::size_t>& closed) {
  if constexpr (json::kIs<T, std::optional> || json::kIs<T, std::vector> || json::kIs<T, Table>) {
    find_closed_records<boost::mp11::mp_front<T>>(closed);
  } else if constexpr (boost::describe::has_describe_members<T>::value) {
    if constexpr (!requires { T::unknown; }) {
      closed[record_name(static_cast<T*>(nullptr))] = boost::mp11::mp_size<json::Fields<T>>::value;
    }
    boost::mp11::mp_for_each<json::Fields<T>>([&](auto field) {
      find_closed_records<std::remove_cvref_t<decltype(std::declval<T>().*field.pointer)>>(closed);
    });
  }
}

std::string with_field_before(std::string text, std::string_view name, std::string_view value = "7") {
  return text.insert(text.find(fmt::format(R"("{}":)", name)), fmt::format(R"("later":{},)", value));
}

Topology with_one_group() {
  const Node first{{"a"}, {"a-run"}, {"a", 1}};
  const Node second{{"b"}, {"b-run"}, {"b", 1}};
  return topology::apply({.fleet = {"fleet"}, .voters = {{{"s"}}}}, CreateGroup{"g", {first, second}}, {}).take();
}

// With a field of a newer release in the document, a voter, the group, its settings, a node and an event.
Topology from_newer_release() {
  std::string text = encode(with_one_group());
  for (const char* name : {"format", "address", "in_sync", "durability", "priority", "kind"}) {
    text = with_field_before(text, name, fmt::format(R"({{"beside":["{}"]}})", name[0]));
  }
  return decode_topology(text).take();
}

std::size_t newer_fields_in(const Topology& topology) {
  const std::string text = encode(topology);
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(R"("later":{"beside":[")", at + 1)) != std::string::npos;) ++count;
  return count;
}

TEST(NewerFields, OnlyTheseStoredRecordsCannotKeepThem) {
  std::map<std::string_view, std::size_t> closed;
  find_closed_records<JournalRecord>(closed);
  const std::map<std::string_view, std::size_t> expected{
      {"Ballot", 3}, {"Delta", 5},       {"Entry", 3}, {"Header", 5},   {"KeyEra", 4}, {"JournalRecord", 4},
      {"Member", 2}, {"NodeSetting", 2}, {"Patch", 6}, {"Position", 2}, {"Serial", 2}};
  EXPECT_EQ(closed, expected) << "Give a new record UnknownFields. A new field in one of these needs a new format.";
}

TEST(NewerFields, SurviveAFailoverTheWireAndTheJournal) {
  State before{.header = {.lineage = {{0, 1, 1}}}, .topology = from_newer_release()};
  ASSERT_EQ(newer_fields_in(before.topology), 6U);
  State after = before;
  const Promote promote{"g", Epoch{1}, {{"b"}, {"b-run"}}, Promote::Basis::kForced};
  for (const Change& change : std::initializer_list<Change>{ConfigureGroup{.group = "g", .quorum = 1}, promote}) {
    ASSERT_FALSE(execute(after, control::Propose{.change = change}, {}).refusal);
  }
  const PeerMessage accept = decode_peer_message(encode(Accept{.value = delta_between(before, after)})).take();
  const State accepted = rebuild(before, std::get<Accept>(accept).value).take();
  Saved saved;
  ASSERT_TRUE(saved.replay(decode_record(encode(JournalRecord{.chosen = whole(accepted)})).take()));
  EXPECT_EQ(saved.chosen.topology.groups.front().epoch, Epoch{2});
  EXPECT_EQ(newer_fields_in(saved.chosen.topology), 6U);
}

TEST(NewerFields, AStateThatWouldLoseOneIsNotRead) {
  const State state{.topology = with_one_group()};
  const auto refusal = [](const auto& result) { return result ? "" : result.error().message; };
  const auto naming = [](std::string_view field) {
    return fmt::format("a newer release has stored the field {}, which this sentinel would drop: upgrade it", field);
  };
  EXPECT_EQ(refusal(decode_topology(with_field_before(encode(state.topology), "node"))), naming("Member.later"));
  EXPECT_EQ(refusal(decode_record(with_field_before(encode(JournalRecord{.chosen = whole(state)}), "serial"))),
            naming("Header.later"));
  for (const PeerMessage& message : std::initializer_list<PeerMessage>{
           Accept{.value = whole(state)}, Promise{.value = whole(state)}, Snapshot{whole(state)}}) {
    EXPECT_EQ(refusal(decode_peer_message(with_field_before(encode(message), "removed_groups"))),
              naming("Patch.later"));
  }
  for (const char* value : {"0.1", "[[[[[[[[[]]]]]]]]]"}) {
    EXPECT_EQ(refusal(decode_topology(with_field_before(encode(state.topology), "format", value))),
              naming("Topology.later"));
  }
  EXPECT_TRUE(decode_peer_message(with_field_before(encode(Hello{}), "able")));
}

TEST(NewerFields, AChangeThatHasOneIsRefusedEvenIfItIsFalse) {
  const std::string text = control::encode(control::Propose{.change = ConfigureGroup{.group = "g"}});
  const auto verdict = [&](std::string_view value) {
    return check_understood(
        std::get<control::Propose>(control::decode(with_field_before(text, "group", value)).take()));
  };
  ASSERT_FALSE(verdict("false"));
  EXPECT_NE(verdict("false").error().reason.find("ConfigureGroup.later"), std::string::npos);
  EXPECT_TRUE(verdict("null"));
}

TEST(NewerFields, AChangeThatTheLeaderDeclinesIsMadeByItsSender) {
  VirtualSentinels fleet(3, 1);
  Store& follower = fleet.machines[2].sentinel->store();
  ASSERT_TRUE(fleet.run_until([&] { return follower.ready() && follower.rank() == 2U; }, Seconds(20)));
  std::uint16_t port = 0;
  const auto proposer_of = [&](SkippedFields skipped) {
    const control::Propose proposal{.change = AnnounceVoter{fleet.machines[0].id, net::Address{"elsewhere", ++port}},
                                    .skipped = std::move(skipped)};
    std::optional<control::Outcome> outcome;
    fleet.step(2, [&] {
      follower.submit(proposal, Store::Route::kUsual, [&](const control::Outcome& result) { outcome = result; });
    });
    EXPECT_TRUE(fleet.run_until([&] { return outcome.has_value(); }, Seconds(10)) && !outcome->refusal);
    return follower.state().origin().proposer;
  };
  const std::uint64_t leader = proposer_of({});
  EXPECT_EQ(proposer_of({}), leader);
  // These links carry no JSON, so the change says itself what the leader could not read.
  EXPECT_NE(proposer_of({{"AnnounceVoter.later"}}), leader);
}

TEST(NewerFields, AForcedRecoveryTakesThemFromTheNodesAndRefusesANewerFormat) {
  const Topology newer = topology::apply(from_newer_release(), ConfigureGroup{.group = "g", .quorum = 1}, {}).take();
  const std::string told = control::encode(control::ViewUpdate{view_for(newer, &newer.groups.front())});
  std::vector<ReportedView> reports{
      {{"a", 1}, {.node = {"a"}}, std::get<control::ViewUpdate>(control::decode(told).take()).view}};
  Draft draft{with_one_group(), {}};
  ASSERT_TRUE(reconstruct(draft, reports, {}));
  EXPECT_EQ(newer_fields_in(draft), 3U);  // Those of the group, its settings and its node.

  reports.front().view->format = kFormatVersion + 1;
  Draft refused{with_one_group(), {}};
  EXPECT_FALSE(reconstruct(refused, reports, {}));
}

}  // namespace
}  // namespace redoubt::sentinel
