#include "clusterd/sources/key_walk.h"

#include <algorithm>
#include <memory>

#include "common/base/split.h"
#include "common/base/text.h"

namespace redoubt::clusterd::sources {
namespace {

class Walker : public std::enable_shared_from_this<Walker> {
 public:
  Walker(const Services& services, KeyWalk walk, std::function<void(Result<std::optional<WalkCursor>>)> done)
      : services_(services), walk_(std::move(walk)), done_(std::move(done)) {}

  // The first database with keys, from the cursor's on.
  void find_database() {
    if (at_.server >= walk_.servers.size()) return done_(std::optional<WalkCursor>());
    Round round(services_);
    round.read_info(server(), info_, "keyspace");
    round.finish([self = shared_from_this()] {
      if (!self->info_) return self->fail(self->info_.error());
      const auto next = self->info_->databases.lower_bound(self->at_.database);
      if (next == self->info_->databases.end()) {
        self->at_ = {self->at_.server + 1};
        return self->find_database();
      }
      if (next->first != self->at_.database) self->at_ = {self->at_.server, next->first};
      self->scan();
    });
  }

 private:
  const Server& server() const { return walk_.servers[at_.server]; }
  void fail(const Error& why) const { done_(error("{}: {}", to_string(server().address), why.message)); }

  void scan() {
    Round round(services_);
    round.ask(
        server(), {"SCAN", at_.scan, "COUNT", std::to_string(walk_.page_size)},
        [this](Reply reply) { page_ = std::move(reply); }, at_.database);
    round.finish([self = shared_from_this()] { self->visit(); });
  }

  void visit() {
    if (!page_ || page_->items.size() != 2)
      return fail(page_ ? error("its answer to SCAN cannot be read") : page_.error());
    KeyPage page{at_.server, at_.database};
    for (resp::Value& key : page_->items[1].items) page.keys.push_back(std::move(key.text));
    at_.scan = page_->items[0].text;
    walk_.visit(page, [self = shared_from_this()](const Status& visited) {
      visited ? self->go_on() : self->done_(visited.error());
    });
  }

  void go_on() {
    const bool is_through = at_.scan == "0";
    if (is_through) ++at_.database;
    if (walk_.until && services_.loop.now() >= *walk_.until) return done_(std::optional(at_));
    is_through ? find_database() : scan();
  }

  const Services& services_;
  const KeyWalk walk_;
  const std::function<void(Result<std::optional<WalkCursor>>)> done_;
  WalkCursor at_ = walk_.from;
  Result<ServerInfo> info_ = Error{};
  Reply page_ = Error{};
};

}  // namespace

Result<WalkCursor> WalkCursor::parse(std::string_view text) {
  if (text.empty()) return WalkCursor();
  const std::vector<std::string_view> parts = split(text, '.');
  const auto number = [&](std::size_t i) { return parts.size() == 3 ? parse_integer(parts[i]).value_or(-1) : -1; };
  if (number(0) < 0 || number(1) < 0 || number(1) > INT32_MAX)
    return error("that is not a cursor which this route gave");
  return WalkCursor{static_cast<std::size_t>(number(0)), number(1), std::string(parts[2])};
}

std::string WalkCursor::text() const { return fmt::format("{}.{}.{}", server, database, scan); }

void walk_keys(const Services& services, KeyWalk walk, std::function<void(Result<std::optional<WalkCursor>>)> done) {
  std::make_shared<Walker>(services, std::move(walk), std::move(done))->find_database();
}

bool is_common_type(std::string_view type) {
  constexpr std::string_view kTypes[] = {"none", "string", "list", "set", "zset", "hash", "stream"};
  return std::ranges::count(kTypes, type) > 0;
}

}  // namespace redoubt::clusterd::sources
