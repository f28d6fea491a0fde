// Lines of the fleet's links: greetings, control messages and what sentinels say to each other.
// Each message must survive encoding, and a proposed change is applied to a small fleet.
#include "common/base/text.h"
#include "common/config/statement.h"
#include "common/control/handshake.h"
#include "common/control/messages.h"
#include "sentinel/messages/codec.h"
#include "tests/fuzz/target.h"

namespace redoubt::fuzz {
namespace {

using namespace topology;

Node node(const std::string& name, std::uint16_t port) { return {{name}, {name + "-run"}, {"127.0.0.1", port}}; }

Topology small_fleet() {
  Topology fleet;
  for (const std::uint16_t port : {1, 2, 3}) fleet.voters.push_back({{std::to_string(port)}, {"::1", port}});
  fleet = topology::apply(fleet, CreateGroup{"g", {node("a", 4), node("b", 5)}}, {}).take();
  const Group& group = *fleet.groups.find("g");
  return topology::apply(fleet, AddInSync{"g", group.epoch, group.revision, node("b", 5).member()}, {}).take();
}

MapChange whole_map() {
  MapChange map{.version = Version{1}, .cluster = {.name = "c", .shards = {{"g", SlotSet::all()}}}};
  map.outlines.put(outline_of(*small_fleet().groups.find("g")));
  return map;
}

void change_map(const MapChange& change) {
  OwnPart own{Version{1}, {.name = "drained"}};
  static const NodeView held = changed_view(nullptr, whole_map(), &own).value();
  own.version = change.version;
  if (const std::optional<NodeView> view = changed_view(&held, change, &own))
    REDOUBT_CHECK(view->version == change.version && view->others.find("drained") == nullptr);
}

// Every sentinel and node must be able to read what a change leads to.
void propose(Topology& fleet, const Change& change) {
  auto next = topology::apply(fleet, change, unix_millis(1'700'000'000'000));
  if (!next) return;
  const std::string line = control::encode(control::TopologyUpdate{difference(fleet, *next)});
  const control::Message update = or_throw(control::decode(line));
  REDOUBT_CHECK(or_throw(patched(fleet, std::get<control::TopologyUpdate>(update).patch)) == *next);
  fleet = next.take();
  for (const Group& group : fleet.groups) REDOUBT_CHECK(view_for(fleet, &group).group);
}

std::string proposals(std::initializer_list<Change> changes) {
  std::string lines;
  for (const Change& change : changes) lines += control::encode(control::Propose{1, change}) + "\n";
  return lines;
}

bool is_greeting(std::string_view line) {
  const std::vector<std::string> words = split_words(line).value_or(std::vector<std::string>());
  return control::parse_link_request(std::vector<std::string_view>(words.begin(), words.end())).ok();
}

bool is_peer_message(std::string_view line) {
  const Result<sentinel::PeerMessage> message = sentinel::decode_peer_message(line);
  if (!message) return false;
  const std::string again = sentinel::encode(*message);
  REDOUBT_CHECK(sentinel::encode(or_throw(sentinel::decode_peer_message(again))) == again);
  return true;
}

std::string peer_messages() {
  using namespace sentinel;
  std::string lines;
  for (const PeerMessage& message : std::initializer_list<PeerMessage>{
           Hello{}, Suspects{}, Promise{.value = Delta{}}, Accept{}, Outbid{}, Chosen{}, Forward{}, Forwarded{},
           KeyParcel{KeyPromise{.copy = {"name", {.writes = {1}}, "value"}}}, KeyParcel{KeyList{.marks = {{}}}},
           KeyParcel{KeyChanges{.chosen = {{}}}}, KeyReceipt{}}) {
    lines += encode(message) + "\n";
  }
  return lines;
}

}  // namespace

std::vector<std::string> seeds() {
  using namespace control;
  const Topology fleet = small_fleet();
  const NodeStatus status{.announced = net::Address{"host", 6379}, .moves = {{}}};
  std::vector<std::string> lines{
      "REDOUBT LINK 1 control sentinel fleet id run nonce",
      peer_messages(),
      proposals({ConfigureGroup{"g", Durability::kAsync, 2, Millis(500), 1, false, Millis(9000), 1},
                 Promote{"g", Epoch{1}, node("b", 5).member()}, RemoveNode{"g", {"a"}}, DeleteGroup{"g"}}),
      proposals({BeginSwitchover{"g", {"b"}, {"job"}}, CompleteSwitchover{"g", IntentId{1}}, AddNode{"g", node("c", 6)},
                 ConfigureNode{"g", {"c"}, 5, true}, RecordRun{"g", node("c", 6).member(), {{"c"}, {"again"}}}}),
      proposals({AddVoter{{{"4"}, {"::1", 9}}}, RemoveVoter{{"1"}}, ReplaceVoter{{"2"}, {{"5"}, {"::1", 8}}}}),
      proposals({CreateGroup{"h", {node("d", 7)}}, CreateCluster{"c", {{"g", SlotSet::parse("0-16383").take()}}},
                 AddShard{"c", "h"}, StartJob{}, BeginMove{}, CommitMove{}, AbortMove{}, DeleteCluster{"c"}})};
  for (const Message& message : std::initializer_list<Message>{
           Ping{1}, status, ViewUpdate{view_for(fleet, fleet.groups.find("g"))}, Outcome{1, Refusal{}}, Watch{},
           TopologyUpdate{difference({}, fleet)}, Observation{.sentinels = {{}}, .nodes = {{.status = status}}},
           LiveEvent{}, ReadKeys{1, "jobs/"}, Keys{.entries = {{}}}, WriteKey{1, "name", "value"}, KeyChanged{},
           RunCommand{1, {"GET", "\xff"}}, CommandReply{1, "+OK\r\n"}, Pong{1}, whole_map(),
           MapChange{
               .base = Version{1}, .version = Version{2}, .cluster = {"c"}, .standings = {{"g"}}, .departed = {"h"}}}) {
    lines.push_back(encode(message));
  }
  return lines;
}

bool run(std::string_view input) {
  static const Topology start = small_fleet();
  Topology fleet = start;
  for (const std::string_view line : config::split_lines(input)) {
    if (is_peer_message(line) || is_greeting(line)) continue;
    const Result<control::Message> message = control::decode(line);
    if (!message) return false;
    const std::string again = control::encode(*message);
    REDOUBT_CHECK(control::encode(or_throw(control::decode(again))) == again);
    if (const auto* proposal = std::get_if<control::Propose>(&*message)) propose(fleet, proposal->change);
    if (const auto* change = std::get_if<MapChange>(&*message)) change_map(*change);
    if (const auto* update = std::get_if<control::TopologyUpdate>(&*message)) {
      if (const auto next = patched(fleet, update->patch))
        REDOUBT_CHECK(next->version == update->patch.changed.version);
    }
  }
  return true;
}

}  // namespace redoubt::fuzz
