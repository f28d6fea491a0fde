#include <gtest/gtest.h>

#include <boost/json/parse.hpp>
#include <deque>

#include "clusterd/access/cookies.h"
#include "clusterd/access/login_limit.h"
#include "clusterd/api/schema.h"
#include "clusterd/api/shared_list.h"
#include "common/base/random.h"

namespace redoubt::clusterd {
namespace {

using namespace std::chrono_literals;

TEST(Schema, NamesTheNestedFieldAtFault) {
  using namespace schema;
  const Schema body = object({{"rows", array(object({{"size", integer(1, 9)}, optional("tags", map(text()))}), 0, 2)}});
  const auto field_at_fault = [&](std::string_view text) {
    const Outcome outcome = body.check(json::parse(text), "");
    return outcome ? "none" : outcome.error().field;
  };
  EXPECT_EQ(field_at_fault(R"({"rows": [{"size": 9, "tags": {"a": "b"}}]})"), "none");
  EXPECT_EQ(field_at_fault(R"({"rows": [{"size": 1}, {"size": 10}]})"), "rows[1].size");
  EXPECT_EQ(field_at_fault(R"({"rows": [{"size": 1.5}]})"), "rows[0].size");
  EXPECT_EQ(field_at_fault(R"({"rows": [{"size": 1, "tags": {"a": null}}]})"), "rows[0].tags.a");
  EXPECT_EQ(field_at_fault(R"({"rows": [{}, {}, {}]})"), "rows");
}

TEST(Printable, KeepsTextAndEscapesTheRest) {
  EXPECT_EQ(printable("caf\xc3\xa9 <b> \xf0\x9f\x94\x91"), "caf\xc3\xa9 <b> \xf0\x9f\x94\x91");
  EXPECT_EQ(printable("\x1b[2J\n\x7f"), R"(\x1b[2J\x0a\x7f)");
  EXPECT_EQ(printable("\xc2\x9b|\xc0\xaf|\xed\xa0\x80|\xe2\x82"), R"(\xc2\x9b|\xc0\xaf|\xed\xa0\x80|\xe2\x82)");
}

TEST(LoginLimit, StopsOneHostForOneWindow) {
  LoginLimit limit;
  const Instant start{1h};
  limit.note_success("a", "known");
  for (int i = 0; i < LoginLimit::kFailures; ++i) limit.note_failure("a", start);
  EXPECT_FALSE(limit.allows("a", "guess", start + 59s));
  EXPECT_TRUE(limit.allows("a", "known", start));
  EXPECT_TRUE(limit.allows("b", "guess", start));
  EXPECT_TRUE(limit.allows("a", "guess", start + 60s));
}

TEST(Cookies, ExpireAndCannotBeProlongedOrMoved) {
  const auto signed_with = [](const std::vector<std::string>& secrets) { return Cookies([=] { return secrets; }); };
  const Cookies cookies = signed_with({"secret"});
  const UnixMillis now = unix_millis(1'000'000);
  SessionCookie cookie = *find_session_cookie({{"cookie", cookies.issue("ann", "hash", now, false)}});
  EXPECT_TRUE(cookies.accepts(cookie, "hash", now + 11h));
  EXPECT_FALSE(cookies.accepts(cookie, "hash", now + 12h));
  EXPECT_FALSE(cookies.accepts(cookie, "another hash", now));
  EXPECT_TRUE(signed_with({"its successor", "secret"}).accepts(cookie, "hash", now));
  EXPECT_FALSE(signed_with({"another fleet"}).accepts(cookie, "hash", now));
  cookie.expires += 1h;
  EXPECT_FALSE(cookies.accepts(cookie, "hash", now));
}

// Answers requests in an order that the seed picks.
class ShuffledStore final : public RecordStore {
 public:
  void read(const std::string&, std::function<void(Result<Record>)> done) override {
    pending_.emplace_back([this, done] { done(record); });
  }
  void swap(const std::string&, std::uint64_t expected, std::string value,
            std::function<void(Result<bool>)> done) override {
    pending_.emplace_back([=, this] {
      const bool current = expected == record.version;
      if (current) record = {expected + 1, value};
      done(current);
    });
  }
  void watch(const std::string&, std::function<void(const Record&)>) override {}

  void drain(std::uint64_t seed) {
    for (Random random(seed); !pending_.empty();) {
      std::swap(pending_.front(), pending_[random.below(pending_.size())]);
      const std::function<void()> next = std::move(pending_.front());
      pending_.pop_front();
      next();
    }
  }

  Record record;

 private:
  std::deque<std::function<void()>> pending_;
};

TEST(SharedList, RacingDaemonsLoseAndRepeatNoEdit) {
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    ShuffledStore store;
    SharedList daemons[] = {{store, "k"}, {store, "k"}, {store, "k"}};
    json::array expected;
    for (int i = 0; i < 12; ++i) {
      expected.emplace_back(i);
      daemons[i % 3].update([i](json::array& items) { return items.emplace_back(i), Outcome(); },
                            [](const Outcome& outcome) { EXPECT_TRUE(outcome); });
    }
    store.drain(seed);
    const json::array stored = json::parse(store.record.value).at("items").as_array();
    EXPECT_TRUE(std::is_permutation(stored.begin(), stored.end(), expected.begin(), expected.end())) << "seed " << seed;
  }
}

TEST(SharedList, LeavesANewerFormatAlone) {
  ShuffledStore store;
  store.record = {7, R"({"format": 2, "items": []})"};
  SharedList list(store, "k");
  int status = 0;
  list.update([](json::array& items) { return items.emplace_back(1), Outcome(); },
              [&](const Outcome& outcome) { status = outcome ? 200 : outcome.error().status; });
  store.drain(1);
  EXPECT_EQ(status, 500);
  EXPECT_EQ(store.record.version, 7U);
}

TEST(SharedList, KeepsTheNewestWithinBothBounds) {
  json::array few{1, 2, 3};
  keep_newest(few, 2);
  EXPECT_EQ(few, (json::array{2, 3}));
  json::array large(10, json::value(std::string(100'000, 'x')));
  keep_newest(large, 1000);
  EXPECT_EQ(large.size(), 2U);
}

}  // namespace
}  // namespace redoubt::clusterd
