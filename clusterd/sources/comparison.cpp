#include "clusterd/sources/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>

#include "common/base/text.h"

namespace redoubt::clusterd::sources {
namespace {

constexpr std::size_t kComparedAtOnce = 200;
constexpr int kComparisonTries = 5;
constexpr Millis kTimeToExpire{300};  // For the source to delete what has run out.
constexpr Millis kLevelPoll{5};
constexpr Seconds kTimeToLevel{10};

struct TypeRule {
  std::string_view type;
  std::string_view size_command;
  std::int64_t largest;  // Whose contents are read.
  Words contents;        // Without the key.
  std::size_t unordered_stride = 0;
};

const TypeRule* rule_for(std::string_view type) {
  static const std::vector<TypeRule> rules = {
      {"string", "STRLEN", 64 * 1024, {"GET"}},
      {"list", "LLEN", 500, {"LRANGE", "0", "-1"}},
      {"set", "SCARD", 500, {"SMEMBERS"}, 1},
      {"hash", "HLEN", 500, {"HGETALL"}, 2},
      {"zset", "ZCARD", 500, {"ZRANGE", "0", "-1", "WITHSCORES"}},
      {"stream", "XLEN", 500, {"XRANGE", "-", "+"}},
  };
  const auto found = std::ranges::find(rules, type, &TypeRule::type);
  return found == rules.end() ? nullptr : &*found;
}

std::string flatten(const resp::Value& value) {
  std::string text = fmt::format("{} {} {} ", value.integer, value.text.size(), value.items.size()) + value.text;
  for (const resp::Value& item : value.items) text += flatten(item);
  return text;
}

// The same for equal values, however a server orders or prints them.
std::string canonical(const TypeRule& rule, resp::Value value) {
  for (std::size_t i = 1; rule.type == "zset" && i < value.items.size(); i += 2) {
    value.items[i].text = format_double(parse_double(value.items[i].text).value_or(0));
  }
  if (rule.unordered_stride == 0) return flatten(value);
  std::vector<std::string> members((value.items.size() + rule.unordered_stride - 1) / rule.unordered_stride);
  for (std::size_t i = 0; i < value.items.size(); ++i) members[i / rule.unordered_stride] += flatten(value.items[i]);
  std::ranges::sort(members);
  return fmt::format("{}", fmt::join(members, ""));
}

struct Sighting {
  std::string type;
  std::int64_t size = 0;
  std::optional<std::int64_t> expiry;  // Older servers do not say.
  std::string contents;
  bool failed = false;  // Its type or its slot changed between two questions.

  bool matches(const Sighting& other) const {
    // A hash may still count fields that have expired, though it no longer shows them.
    const bool is_whole = !contents.empty() && !other.contents.empty();
    return type == other.type && (is_whole ? contents == other.contents : size == other.size) &&
           (!expiry || !other.expiry || expiry == other.expiry);
  }
};
using Sightings = std::map<std::string, Sighting>;

// Reads each of the keys of `sightings`, which `done` keeps alive.
void sight(const Services& services, const Server& server, std::int64_t database, Sightings& sightings,
           const std::function<void()>& done) {
  const auto ask_each = [&services, &sightings, server, database](auto words_for, auto take,
                                                                  std::function<void()> next) {
    Round round(services);
    for (auto& [key, sighting] : sightings) {
      for (Words& words : words_for(key, sighting)) {
        const auto on_reply = [&sighting = sighting, take, command = words[0]](const Reply& reply) {
          reply ? take(sighting, command, *reply) : void(sighting.failed |= command != "PEXPIRETIME");
        };
        round.ask(server, std::move(words), on_reply, database);
      }
    }
    round.finish(std::move(next), Seconds(5));
  };
  const auto read_contents = [=] {
    ask_each(
        [](const std::string& key, const Sighting& sighting) {
          const TypeRule* rule = rule_for(sighting.type);
          std::vector<Words> requests(rule != nullptr && sighting.size <= rule->largest ? 1 : 0,
                                      rule != nullptr ? rule->contents : Words());
          for (Words& words : requests) words.insert(words.begin() + 1, key);
          return requests;
        },
        [](Sighting& sighting, const std::string&, const resp::Value& value) {
          sighting.contents = canonical(*rule_for(sighting.type), value);
        },
        done);
  };
  const auto read_sizes = [=] {
    ask_each(
        [](const std::string& key, const Sighting& sighting) {
          const TypeRule* rule = rule_for(sighting.type);
          return rule != nullptr ? std::vector<Words>{{std::string(rule->size_command), key}, {"PEXPIRETIME", key}}
                                 : std::vector<Words>();
        },
        [](Sighting& sighting, const std::string& command, const resp::Value& value) {
          command == "PEXPIRETIME" ? void(sighting.expiry = value.integer) : void(sighting.size = value.integer);
        },
        read_contents);
  };
  ask_each([](const std::string& key, const Sighting&) { return std::vector<Words>{{"TYPE", key}}; },
           [](Sighting& sighting, const std::string&, const resp::Value& value) { sighting.type = value.text; },
           read_sizes);
}

class PageComparison : public std::enable_shared_from_this<PageComparison> {
 public:
  PageComparison(const Services& services, const topology::Group& group, const KeyPage& page,
                 std::shared_ptr<Comparison> totals, std::function<void(Status)> done)
      : services_(services),
        source_(server_of(*group.source)),
        primary_(primary_of(group)),
        leaves_behind_(group.source->leaves_behind),
        database_(page.database),
        totals_(std::move(totals)),
        done_(std::move(done)) {
    for (const std::string& key : page.keys) suspects_[key];
  }

  void read_source() {
    if (suspects_.empty()) return done_({});
    theirs_.clear();
    for (const auto& [key, sighting] : suspects_) theirs_[key];
    ours_ = theirs_;
    sight(services_, source_, database_, theirs_, [self = shared_from_this()] {
      Round round(self->services_);
      round.read_info(self->source_, self->goal_, "replication");
      round.finish([self] { self->await_level(self->services_.loop.now() + kTimeToLevel); });
    });
  }

 private:
  void await_level(Instant deadline) {
    if (!goal_) return done_(error("its source cannot be read: {}", goal_.error().message));
    Round round(services_);
    round.read_info(primary_, reached_, "replication");
    round.finish([self = shared_from_this(), deadline] {
      if (self->reached_ && self->reached_->holds_all_of(*self->goal_)) {
        return sight(self->services_, self->primary_, self->database_, self->ours_, [self] { self->judge(); });
      }
      if (self->services_.loop.now() > deadline) return self->done_(error("it has not caught up with its source"));
      self->services_.later(kLevelPoll, [self, deadline] { self->await_level(deadline); });
    });
  }

  void judge() {
    const bool is_first = tries_++ == 0;
    Sightings still;
    for (auto& [key, theirs] : theirs_) {
      const Sighting& ours = ours_.at(key);
      if (theirs.failed || ours.failed || (!is_first && !theirs.matches(suspects_.at(key)) && !theirs.matches(ours))) {
        ++totals_->changing;
      } else if (theirs.matches(ours)) {
        ++totals_->same;
      } else if (leaves_behind_ && !is_common_type(theirs.type)) {
        ++totals_->left_behind;
      } else if (tries_ == kComparisonTries) {
        totals_->different.emplace_back(database_, key);
      } else {
        still.emplace(key, std::move(theirs));
      }
    }
    suspects_ = std::move(still);
    services_.later(suspects_.empty() || is_first ? Millis(0) : kTimeToExpire,
                    [self = shared_from_this()] { self->read_source(); });
  }

  const Services& services_;
  const Server source_;
  const Server primary_;
  const bool leaves_behind_;
  const std::int64_t database_;
  const std::shared_ptr<Comparison> totals_;
  const std::function<void(Status)> done_;
  Sightings suspects_;  // As the source last had them.
  Sightings theirs_;
  Sightings ours_;
  Result<ServerInfo> goal_ = Error{};
  Result<ServerInfo> reached_ = Error{};
  int tries_ = 0;
};

}  // namespace

void compare_keys(const Services& services, const topology::Group& group, const WalkCursor& from,
                  std::function<void(Result<Comparison>)> done) {
  const auto totals = std::make_shared<Comparison>();
  const auto visit = [&services, group, totals](const KeyPage& page, std::function<void(Status)> next) {
    std::make_shared<PageComparison>(services, group, page, totals, std::move(next))->read_source();
  };
  walk_keys(services, {{server_of(*group.source)}, from, services.loop.now() + Seconds(1), kComparedAtOnce, visit},
            [totals, done = std::move(done)](const Result<std::optional<WalkCursor>>& next) {
              if (!next) return done(next.error());
              totals->next = *next;
              done(*totals);
            });
}

}  // namespace redoubt::clusterd::sources
