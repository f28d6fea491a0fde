#include "proxy/fleet/directory.h"

#include <gtest/gtest.h>

#include "common/base/crypto.h"
#include "common/base/log.h"
#include "common/resp/value.h"
#include "common/resp/writer.h"
#include "tests/support/scripted_loop.h"

namespace redoubt::proxy {
namespace {

using Texts = std::vector<std::string>;
using Wire = scripted::Loop::Wire;

std::vector<net::Address> addresses(const Texts& hosts) {
  std::vector<net::Address> all;
  for (const std::string& host : hosts) all.push_back({host, 1});
  return all;
}

tunnel::Routes routes(const std::string& primary, const std::string& fleet = "f",
                      const Texts& voters = {"a", "b", "c"}) {
  const std::string id = fleet + "/g/1";
  return {.groups = {{.name = "g", .id = id, .primary = {primary, 1}, .slots = SlotSet::all()}},
          .fleet = fleet,
          .id = id,
          .sentinels = addresses(voters)};
}

// The sentinels are mocks, by host. At any other host a connection is refused.
class Following : public testing::Test {
 public:
  struct Mock {
    std::uint64_t version = 0;
    tunnel::Routes routes;
    std::string says;  // In place of any reply to SENTINEL ROUTES.
    std::string password;
    bool silent = false;
  };

  Following() { log::set_level(log::Level::kOff); }
  ~Following() override { log::set_level(log::Level::kInfo); }

  void start(const Texts& hosts = {"a", "b", "c"}) {
    options.sentinels = addresses(hosts);
    primaries.clear();
    troubles.clear();
    directory.emplace(loop, options);
    directory->changed.connect([this](const tunnel::Routes& given) {
      last = given;
      primaries.push_back(given.groups[0].primary.host);
    });
    directory->troubled.connect([this](const std::string& cause) { troubles.push_back(cause); });
    directory->start();
    run(Millis(10));
  }

  void restart(const Texts& hosts = {"a", "b", "c"}) {
    options.remembered = tunnel::decode_routes(encode_routes(last)).take();
    start(hosts);
  }

  void set_all(const Mock& mock, const Texts& hosts = {"a", "b", "c"}) {
    for (const std::string& host : hosts) mocks[host] = mock;
  }

  void run(Millis duration = Seconds(5)) {
    for (const Instant end = loop.now() + duration; loop.now() < end; loop.advance(Millis(5))) {
      for (const std::shared_ptr<Wire>& wire : std::vector(loop.wires)) {
        if (wire->open) serve(*wire);
      }
    }
  }

  void serve(Wire& wire) {
    const auto found = mocks.find(wire.address.host);
    if (found == mocks.end()) return wire.handlers.on_close({net::Disconnect::Cause::kRefused, "refused"});
    const Mock& mock = found->second;
    std::string_view rest = wire.output.view();
    const std::optional<resp::Value> request = resp::take_value(rest).take();
    if (!request || mock.silent) return;
    const std::vector<resp::Value>& words = request->items;
    resp::Writer reply(wire.input);
    if (words[0].text == "AUTH") {
      words[1].text + ':' + words[2].text == mock.password ? reply.ok() : reply.error("WRONGPASS invalid");
    } else if (!mock.says.empty()) {
      reply.raw(mock.says);
    } else {
      const std::string json = encode_routes(mock.routes);
      const bool is_known = words[3].text == sha1_hex(json);
      if (is_known && loop.now().time_since_epoch() % Seconds(1) != Micros(0)) return;
      followed = words[4].text;
      reply.array(4);
      reply.bulk(wire.address.host);
      reply.integer(static_cast<std::int64_t>(mock.version));
      reply.bulk(sha1_hex(json));
      is_known ? reply.null() : reply.bulk(json);
      maps += is_known ? 0 : 1;
    }
    wire.output.consume(wire.output.size() - rest.size());
    wire.handlers.on_data();
  }

  std::ptrdiff_t dials_of(const std::string& host, bool only_open = false) const {
    return std::ranges::count_if(
        loop.wires, [&](const auto& wire) { return wire->address.host == host && (wire->open || !only_open); });
  }

  scripted::Loop loop;
  std::map<std::string, Mock> mocks;
  Directory::Options options{.name = "g"};
  std::optional<Directory> directory;
  tunnel::Routes last;
  Texts primaries;
  Texts troubles;
  std::string followed;
  int maps = 0;
};

TEST_F(Following, TakesAChangeFromTheFirstSentinelThatHasItAndNothingElseTwice) {
  set_all({5, routes("p1")});
  start();
  set_all({6, routes("p1")});
  run();
  EXPECT_EQ(maps, 3);
  EXPECT_EQ(followed, "f/g/1");
  EXPECT_EQ(directory->sentinels_reached(), 3U);
  mocks["c"] = {7, routes("p2")};
  run(Millis(5));
  EXPECT_EQ(last.version, 7U);
  set_all({7, routes("p2")});
  run();
  EXPECT_EQ(primaries, (Texts{"p1", "p2"}));
  EXPECT_EQ(troubles, Texts{});
  EXPECT_EQ(loop.wires.size(), 3U);
}

TEST_F(Following, NeverGoesBackButFollowsALeap) {
  set_all({5, routes("p1")});
  start();
  mocks["a"].version = 9;
  run();
  mocks.erase("a");
  set_all({7, routes("p2")}, {"b", "c"});
  run();
  EXPECT_EQ(primaries, Texts{"p1"});
  EXPECT_EQ(troubles, Texts{"the sentinel at b:1 has an older topology than this proxy has seen"});
  mocks["c"] = {1'000'009, routes("p3", "f", {"c"})};
  run();
  EXPECT_EQ(primaries, (Texts{"p1", "p3"}));
  EXPECT_EQ(troubles.back(), "");
}

TEST_F(Following, ReturnsToRoutesThatASentinelNeverSawChange) {
  set_all({5, routes("p1")});
  start();
  mocks["a"] = {6, routes("p2")};
  run();
  mocks.erase("a");
  mocks["b"].version = 7;
  run();
  EXPECT_EQ(primaries, (Texts{"p1", "p2", "p1"}));
}

TEST_F(Following, KeepsItsRoutesWithNoSentinelAndSaysSoOnce) {
  set_all({5, routes("p1")});
  start();
  mocks.clear();
  run();
  EXPECT_EQ(directory->sentinels_reached(), 0U);
  set_all({5, routes("p1")});
  run();
  EXPECT_EQ(primaries, Texts{"p1"});
  EXPECT_EQ(troubles, (Texts{"no sentinel answers (a:1: refused)", ""}));
}

TEST_F(Following, DialsASilentSentinelAgain) {
  set_all({5, routes("p1")});
  mocks["a"].silent = true;
  start();
  EXPECT_EQ(primaries, Texts{"p1"});
  run();
  EXPECT_EQ(dials_of("a"), 2);
  EXPECT_EQ(dials_of("a", true), 1);
  EXPECT_EQ(dials_of("b"), 1);
  EXPECT_EQ(directory->sentinels_reached(), 2U);
}

TEST_F(Following, OutlivesEverySentinelThatItWasGiven) {
  set_all({5, routes("p1")});
  start({"a"});
  mocks.erase("a");
  set_all({6, routes("p1", "f", {"b", "d"})}, {"b", "d"});
  run();
  EXPECT_EQ(dials_of("c", true), 0);
  mocks.erase("b");
  mocks["d"] = {7, routes("p2", "f", {"d"})};
  run();
  EXPECT_EQ(primaries.back(), "p2");
  mocks["d"] = {8, routes("p3", "f", {"d"})};
  restart({"a"});
  EXPECT_EQ(primaries, (Texts{"p2", "p3"}));
}

TEST_F(Following, IgnoresAnotherFleetAtAnOldAddress) {
  set_all({5, routes("p1")});
  mocks["a"] = {900, routes("alien", "other", {"a", "x", "y"})};
  start();
  EXPECT_EQ(directory->sentinels_reached(), 2U);
  mocks.erase("b");
  mocks.erase("c");
  run();
  EXPECT_EQ(primaries, Texts{"p1"});
  restart();
  run();
  EXPECT_EQ(primaries, Texts{"p1"});
  EXPECT_EQ(troubles, Texts{"the sentinel at a:1 belongs to another fleet"});
  EXPECT_EQ(dials_of("x"), 0);
}

TEST_F(Following, StaysWithItsFleetWhileThatAnswersAnywhere) {
  set_all({5, routes("p1", "f", {"d"})}, {"a", "b", "c", "d"});
  start();
  set_all({900, routes("alien", "other")});
  run();
  restart();
  run();
  EXPECT_EQ(primaries, Texts{"p1"});
}

TEST_F(Following, CorrectsAChoiceMadeOnTheWordOfOneSentinel) {
  mocks["a"] = {900, routes("alien", "other", {"a"})};
  start();
  set_all({5, routes("p1")}, {"b", "c"});
  run();
  EXPECT_EQ(primaries, (Texts{"alien", "p1"}));
}

TEST_F(Following, FollowsAFleetThatWasRebuilt) {
  set_all({500, routes("p1")});
  start();
  set_all({3, routes("p2", "second")});
  run();
  EXPECT_EQ(primaries, (Texts{"p1", "p2"}));
  mocks.clear();
  mocks["b"] = {2, routes("p3", "third", {"b"})};
  restart();
  EXPECT_EQ(primaries, (Texts{"p2", "p3"}));
}

TEST_F(Following, PrefersItsFileToOneOldSentinelButNotToMost) {
  set_all({500, routes("p2")});
  start();
  mocks = {{"a", {4, routes("p1")}}};
  restart();
  run();
  EXPECT_EQ(primaries, Texts{"p2"});
  mocks["b"] = mocks["a"];
  run();
  EXPECT_EQ(primaries, (Texts{"p2", "p1"}));
}

TEST_F(Following, IgnoresAFileFromOtherSettings) {
  set_all({5, routes("p1")});
  start();
  restart({"x"});
  EXPECT_EQ(primaries, Texts{});
  mocks.clear();
  options.name = "h";
  restart();
  EXPECT_EQ(primaries, Texts{});
}

TEST_F(Following, DisregardsAnAnswerToAQuestionFromBeforeItsRoutes) {
  tunnel::Routes cluster = routes("p1");
  cluster.id = "f/c/2/cluster";
  set_all({5, cluster});
  mocks["c"] = {9, routes("namesake")};
  mocks["c"].silent = true;
  start();
  mocks["c"].silent = false;
  run(Millis(5));
  mocks["c"].routes = cluster;
  run();
  EXPECT_EQ(primaries, Texts{"p1"});
}

TEST_F(Following, LogsIn) {
  set_all({.version = 5, .routes = routes("p1"), .password = "app:right"});
  options.user = "app";
  options.password = "wrong";
  start();
  run();
  EXPECT_EQ(
      troubles,
      Texts{"the sentinel at a:1 says that the user or password is wrong: check sentinel-user and sentinel-pass"});
  options.password = "right";
  start();
  EXPECT_EQ(primaries, Texts{"p1"});
}

TEST_F(Following, NamesTheCauseOfARefusalAndGetsOverIt) {
  const std::pair<std::string, std::string> cases[] = {
      {"-NOAUTH Authentication required.\r\n", "needs a password"},
      {"-NOPERM User app has no permissions\r\n", "+sentinel|routes"},
      {"-ERR unknown subcommand 'ROUTES'. Try SENTINEL HELP.\r\n", "release 0.1.0"},
      {"-ERR unknown command 'SENTINEL'\r\n", "is not a sentinel"},
      {"-ERR No group or cluster is named \"g\"\r\n", "b:1 says: No group or cluster is named \"g\""},
      {"HTTP/1.1 400 Bad Request\r\n", "is not a sentinel"},
      {"+OK\r\n", "the reply has the wrong form"},
      {"*4\r\n+b\r\n:1\r\n+d\r\n$-1\r\n", "the reply lacks them"},
      {"*4\r\n+b\r\n:1\r\n+d\r\n+{}\r\n", "cannot be read"},
  };
  for (const auto& [says, cause] : cases) {
    mocks = {{"b", {.says = says}}};
    start();
    run(Seconds(1));
    ASSERT_EQ(troubles.size(), 1U) << says;
    EXPECT_NE(troubles[0].find(cause), std::string::npos) << troubles[0];
    mocks["b"] = {5, routes("p1")};
    run(Seconds(1));
    EXPECT_EQ(primaries, Texts{"p1"}) << says;
    EXPECT_EQ(troubles.back(), "");
  }
}

}  // namespace
}  // namespace redoubt::proxy
