#include "clusterd/sources/copy_back.h"

#include <algorithm>
#include <map>
#include <memory>

#include "clusterd/api/json.h"
#include "clusterd/sources/fence.h"
#include "clusterd/sources/key_walk.h"
#include "common/base/slot.h"
#include "common/base/text.h"

namespace redoubt::clusterd::sources {
namespace {

constexpr std::size_t kCopiedAtOnce = 200;
constexpr Seconds kTimeForAPage{10};
constexpr Millis kTimeToArrive{500};

// A script is checked against the fence only when it writes, so a transaction can open the fence for it alone.
// Both take the database first. One that declares no keys may use any slot that the server has.
constexpr std::string_view kRestoreScript = R"(
if ARGV[1] ~= '0' then redis.call('SELECT', ARGV[1]) end
for i = 2, #ARGV, 3 do
  local reply = redis.pcall('RESTORE', ARGV[i], ARGV[i + 1], ARGV[i + 2], 'REPLACE', 'ABSTTL')
  if reply.err then return {ARGV[i], reply.err} end
end
return {})";
constexpr std::string_view kDeleteScript = R"(
if ARGV[1] ~= '0' then redis.call('SELECT', ARGV[1]) end
for i = 2, #ARGV do redis.call('UNLINK', ARGV[i]) end
return {})";

std::size_t owner_of(const std::vector<CopyBack::Owner>& owners, const std::string& key) {
  const auto owns = [slot = slot_of(key)](const CopyBack::Owner& owner) { return owner.slots.contains(slot); };
  return static_cast<std::size_t>(std::ranges::find_if(owners, owns) - owners.begin());
}

std::vector<Server> servers_of(const std::vector<CopyBack::Owner>& owners) {
  std::vector<Server> servers;
  for (const CopyBack::Owner& owner : owners) servers.push_back(owner.server);
  return servers;
}

Words fence_order(std::string_view count) { return {"CONFIG", "SET", std::string(kFenceSetting), std::string(count)}; }

class CopierBack : public std::enable_shared_from_this<CopierBack> {
 public:
  CopierBack(const Services& services, CopyBack copy, std::function<void(Status)> done)
      : services_(services), copy_(std::move(copy)), done_(std::move(done)) {}

  void copy_keys() { walk(copy_.from, &CopierBack::read_page, &CopierBack::delete_keys); }

 private:
  using Next = std::function<void(Status)>;
  struct Pair {
    Reply first = Error{};
    Reply second = Error{};
  };

  void walk(const std::vector<CopyBack::Owner>& owners, void (CopierBack::*visit)(const KeyPage&, const Next&),
            void (CopierBack::*then)()) {
    const auto self = shared_from_this();
    walk_keys(services_,
              {.servers = servers_of(owners), .page_size = kCopiedAtOnce, .visit = std::bind_front(visit, self)},
              [self, then](const auto& end) { end ? (*self.*then)() : self->done_(end.error()); });
  }

  void ask(Round& round, const Server& server, Words words, Reply& into, std::int64_t database = 0) {
    round.ask(server, std::move(words), [&into](Reply reply) { into = std::move(reply); }, database);
  }

  void read_page(const KeyPage& page, const Next& next) {
    replies_.assign(page.keys.size(), {});
    Round round(services_);
    for (std::size_t i = 0; i < page.keys.size(); ++i) {
      ask(round, copy_.from[page.server].server, {"PEXPIRETIME", page.keys[i]}, replies_[i].first, page.database);
      ask(round, copy_.from[page.server].server, {"DUMP", page.keys[i]}, replies_[i].second, page.database);
    }
    round.finish(
        [this, page, next] {
          std::map<std::size_t, Words> arguments;
          for (std::size_t i = 0; i < page.keys.size(); ++i) {
            auto& [expiry, payload] = replies_[i];
            if (!expiry || !payload)
              return next(
                  error("key {} cannot be read: {}", quote(page.keys[i]), (expiry ? payload : expiry).error().message));
            if (payload->is_null()) continue;
            Words& words = arguments[owner_of(copy_.to, page.keys[i])];
            words.insert(words.end(), {page.keys[i], std::to_string(std::max<std::int64_t>(expiry->integer, 0)),
                                       std::move(payload->text)});
          }
          write(kRestoreScript, page.database, arguments, next);
        },
        kTimeForAPage);
  }

  void delete_keys() { walk(copy_.to, &CopierBack::look_up_page, &CopierBack::copy_functions); }

  void look_up_page(const KeyPage& page, const Next& next) {
    replies_.assign(page.keys.size(), {});
    Round round(services_);
    for (std::size_t i = 0; i < page.keys.size(); ++i) {
      ask(round, copy_.from[owner_of(copy_.from, page.keys[i])].server, {"EXISTS", page.keys[i]}, replies_[i].first,
          page.database);
      ask(round, copy_.to[page.server].server, {"TYPE", page.keys[i]}, replies_[i].second, page.database);
    }
    round.finish(
        [this, page, next] {
          std::map<std::size_t, Words> arguments;
          for (std::size_t i = 0; i < page.keys.size(); ++i) {
            const auto& [exists, type] = replies_[i];
            if (owner_of(copy_.to, page.keys[i]) != page.server) continue;
            if (!exists || !type)
              return next(
                  error("key {} cannot be read: {}", quote(page.keys[i]), (exists ? type : exists).error().message));
            // One that was left behind stays.
            if (exists->integer == 0 && is_common_type(type->text)) arguments[page.server].push_back(page.keys[i]);
          }
          write(kDeleteScript, page.database, arguments, next);
        },
        kTimeForAPage);
  }

  void write(std::string_view script, std::int64_t database, const std::map<std::size_t, Words>& arguments,
             const Next& next) {
    if (const Status allowed = copy_.may_go_on(); !allowed) return next(allowed);
    Round round(services_);
    for (const auto& [owner, words] : arguments) {
      const Server& server = copy_.to[owner].server;
      Words eval{"EVAL", std::string(script), "0", std::to_string(database)};
      eval.insert(eval.end(), words.begin(), words.end());
      for (Words& request :
           std::vector<Words>{{"MULTI"}, fence_order("0"), std::move(eval), fence_order(kUnreachableCount)}) {
        round.order(server, std::move(request), outcome_);
      }
      round.ask(server, {"EXEC"}, [this, address = server.address](const Reply& reply) {
        if (const Status written = check_written(reply); !written && outcome_)
          outcome_ = error("{}: {}", to_string(address), written.error().message);
      });
    }
    round.finish([this, next] { next(outcome_); }, kTimeForAPage);
  }

  static Status check_written(const Reply& reply) {
    if (!reply) return reply.error();
    if (reply->items.size() != 3) return error("it did not run the transaction");
    for (const resp::Value& each : reply->items) {
      if (each.is_error()) return Error{printable(each.text)};
    }
    const std::vector<resp::Value>& failure = reply->items[1].items;
    return failure.size() == 2 ? error("it refuses key {}: {}", quote(failure[0].text), printable(failure[1].text))
                               : Status();
  }

  // No script may load a function, so this comes last, when no key is left to be overwritten.
  void copy_functions() {
    replies_.assign(1, {});
    Round round(services_);
    ask(round, copy_.from.front().server, {"FUNCTION", "DUMP"}, replies_[0].first);
    ask(round, copy_.to.front().server, {"FUNCTION", "DUMP"}, replies_[0].second);
    round.finish([self = shared_from_this()] { self->restore_functions(); });
  }

  void restore_functions() {
    const auto& [ours, theirs] = replies_[0];
    if (const Status allowed = ours ? copy_.may_go_on() : ours.error(); !allowed) return done_(allowed);
    // A payload ends with its server's version and a checksum.
    const auto libraries_in = [](const Reply& dump) {
      constexpr std::size_t kFooter = 10;
      return dump && dump->text.size() > kFooter ? dump->text.substr(0, dump->text.size() - kFooter) : "";
    };
    if (libraries_in(ours) == libraries_in(theirs)) return done_({});
    Round round(services_);
    for (const CopyBack::Owner& owner : copy_.to) {
      // The fence refuses FUNCTION RESTORE even as a transaction queues it. So the link blocks until the three orders
      // have arrived: the server then runs them with no other client in between, or none if the link has broken.
      round.ask(owner.server, {"WAIT", std::string(kUnreachableCount), std::to_string(kTimeToArrive.count())});
      for (Words& request : std::vector<Words>{
               fence_order("0"), {"FUNCTION", "RESTORE", ours->text, "FLUSH"}, fence_order(kUnreachableCount)}) {
        round.order(owner.server, std::move(request), outcome_);
      }
    }
    round.finish([self = shared_from_this()] { self->done_(self->outcome_); }, kTimeForAPage);
  }

  const Services& services_;
  const CopyBack copy_;
  const std::function<void(Status)> done_;
  std::vector<Pair> replies_;
  Status outcome_;
};

}  // namespace

void copy_back(const Services& services, CopyBack copy, std::function<void(Status)> done) {
  std::make_shared<CopierBack>(services, std::move(copy), std::move(done))->copy_keys();
}

}  // namespace redoubt::clusterd::sources
