// A group's pending entries: listing, acknowledging, claiming and releasing them.
#include <algorithm>

#include "server/engine/client.h"
#include "server/features/types/stream/command_support.h"

namespace redoubt::server::stream {
namespace {

Result<GroupAccess> required_group(Call& call) { return GroupAccess::require(call, Key(call.argv[1]), call.argv[2]); }

// A released entry has waited long enough for anyone.
bool has_waited(const Pending& pending, std::int64_t min_idle, UnixMillis now) {
  return pending.owner == nullptr || min_idle <= 0 || now - pending.delivered_at >= Millis(min_idle);
}

Status xack(Call& call) {
  const Key key = call.args.key();
  const GroupAccess access = TRY(GroupAccess::find(call, key, call.args.next()));
  std::int64_t acknowledged = 0;
  if (access.group) {
    for (const Id id : TRY(to_ids(call.args.rest()))) acknowledged += access.group->acknowledge(id);
  }
  if (acknowledged > 0) call.note_bookkeeping();
  call.reply.integer(acknowledged);
  return {};
}

void write_summary(resp::Writer& reply, const ConsumerGroup& group) {
  reply.array(4);
  reply.integer(std::ssize(group.pending()));
  if (group.pending().empty()) {
    reply.null();
    reply.null();
    return reply.null_array();
  }
  reply.bulk(group.pending().begin()->first.text());
  reply.bulk(group.pending().rbegin()->first.text());
  reply.array(
      std::ranges::count_if(group.consumers(), [](const auto& named) { return !named.second.pending.empty(); }));
  for (const auto& [name, consumer] : group.consumers()) {
    if (!consumer.pending.empty()) reply.bulks({name, IntegerText(std::ssize(consumer.pending))});
  }
}

Status xpending(Call& call) {
  Args args(call.argv, 3);
  if (args.done()) return write_summary(call.reply, *TRY(required_group(call)).group), Status();
  if (args.remaining() < 3 || args.remaining() > 6) return syntax_error();
  const std::int64_t min_idle = args.accept("idle") ? TRY(args.integer()) : 0;
  if (args.remaining() < 3) return syntax_error();
  const Argv bounds = args.take(2);
  const std::int64_t most = TRY(args.integer());
  const Id first = TRY(to_range_start(bounds[0]));
  const Id last = TRY(to_range_end(bounds[1]));
  const ConsumerGroup& group = *TRY(required_group(call)).group;

  const resp::Writer::Mark mark = call.reply.mark();
  const UnixMillis now = call.db.now();
  std::int64_t count = 0;
  const auto list = [&](Id id, const Pending& pending) {
    if (id > last || count >= most) return false;
    if (!has_waited(pending, min_idle, now)) return true;
    call.reply.array(4);
    call.reply.bulk(id.text());
    call.reply.bulk(pending.owner ? pending.owner->name : "");
    call.reply.integer(pending.owner ? std::max(now - pending.delivered_at, Millis(0)).count() : -1);
    call.reply.integer(pending.deliveries);
    ++count;
    return call.check_reply_size().ok();  // Each entry repeats its owner's name.
  };
  if (args.done()) {
    auto at = group.pending().lower_bound(first);
    while (at != group.pending().end() && list(at->first, at->second)) ++at;
  } else if (const Consumer* const consumer = group.find_consumer(args.next())) {
    auto at = consumer->pending.lower_bound(first);
    while (at != consumer->pending.end() && list(*at, *group.find_pending(*at))) ++at;
  }
  call.reply.array_at(mark, count);
  return call.check_reply_size();
}

// What XCLAIM and XAUTOCLAIM do with each id.
struct Claim {
  enum class Outcome { kClaimed, kPassed, kGone };

  Outcome attempt(const GroupAccess& access, Consumer& consumer, Id id) const {
    const Pending* const pending = access.group->find_pending(id);
    const UnixMillis now = access.call.db.now();
    if (pending == nullptr && !force) return Outcome::kPassed;
    const std::optional<Entry> entry = access.stream->entries().find(id);
    if (!entry) {
      if (pending) access.forget(id);
      return Outcome::kGone;
    }
    if (pending && !has_waited(*pending, min_idle, now)) return Outcome::kPassed;
    const Pending before = pending ? *pending : Pending{.deliveries = 1};
    access.assign({&id, 1}, consumer, delivered_at.value_or(now),
                  deliveries >= 0 ? deliveries
                  : just_ids      ? before.deliveries
                                  : before.next_delivery());
    consumer.active_at = now;
    just_ids ? access.call.reply.bulk(id.text()) : write_entry(access.call.reply, *entry);
    return Outcome::kClaimed;
  }

  std::int64_t min_idle = 0;
  bool force = false;
  bool just_ids = false;
  std::optional<UnixMillis> delivered_at;
  std::int64_t deliveries = -1;
  Id last_id;
};

Status read_claim_options(Call& call, Args& args, Claim& claim) {
  const std::int64_t now = count_of(call.db.now());
  std::int64_t time = -1;
  while (!args.done()) {
    if (args.accept("force")) {
      claim.force = true;
    } else if (args.accept("justid")) {
      claim.just_ids = true;
    } else if (args.accept("idle", 1)) {
      time = now - std::max<std::int64_t>(TRY(args.integer("Invalid IDLE option argument for XCLAIM")), 0);
    } else if (args.accept("time", 1)) {
      time = TRY(args.integer("Invalid TIME option argument for XCLAIM"));
    } else if (args.accept("retrycount", 1)) {
      claim.deliveries = TRY(args.integer("Invalid RETRYCOUNT option argument for XCLAIM"));
    } else if (args.accept("lastid", 1)) {
      claim.last_id = TRY(to_id(args.next()));
    } else {
      return error("ERR Unrecognized XCLAIM option '{}'", args.peek());
    }
  }
  // A primary's clock may be ahead of this node's.
  if (time >= 0 && (time <= now || call.is_replayed())) claim.delivered_at = unix_millis(time);
  return {};
}

Status xclaim(Call& call) {
  const GroupAccess access = TRY(required_group(call));
  Args args(call.argv, 4);
  Claim claim{.min_idle = TRY(args.integer("Invalid min-idle-time argument for XCLAIM"))};
  Ids ids;
  for (std::optional<Id> id; !args.done() && (id = Id::parse(args.peek())); args.next()) ids.push_back(*id);
  TRY(read_claim_options(call, args, claim));

  if (claim.last_id > access.group->last_delivered) {
    access.group->last_delivered = claim.last_id;
    access.replicate_position();
  }
  Consumer& consumer = access.consumer(call.argv[3]);
  const resp::Writer::Mark mark = call.reply.mark();
  std::size_t claimed = 0;
  for (const Id id : ids) {
    claimed += claim.attempt(access, consumer, id) == Claim::Outcome::kClaimed;
    if (!call.check_reply_size()) break;  // One id may be named any number of times.
  }
  call.reply.array_at(mark, claimed);
  if (claimed > 0) wake_readers(call, access.key);
  return {};
}

Status xautoclaim(Call& call) {
  constexpr std::int64_t kLooksPerClaim = 10;
  Args args(call.argv, 4);
  Claim claim{.min_idle = TRY(args.integer("Invalid min-idle-time argument for XAUTOCLAIM"))};
  const Id start = TRY(to_range_start(args.next()));
  std::int64_t wanted = 100;
  while (!args.done()) {
    if (args.accept("count", 1)) {
      wanted = TRY(args.integer_in(1, INT64_MAX / 16, "COUNT must be > 0"));
    } else if (args.accept("justid")) {
      claim.just_ids = true;
    } else {
      return syntax_error();
    }
  }
  const GroupAccess access = TRY(required_group(call));
  Consumer& consumer = access.consumer(call.argv[3]);

  // The cursor comes first in the reply, yet is known last.
  const resp::Writer::Mark mark = call.reply.mark();
  const ConsumerGroup::PendingList& pending = access.group->pending();
  std::int64_t claimed = 0;
  Ids gone;
  auto next = pending.lower_bound(start);
  for (std::int64_t looks = wanted * kLooksPerClaim;
       looks > 0 && claimed + std::ssize(gone) < wanted && next != pending.end(); --looks) {
    const Id id = next->first;
    const Claim::Outcome outcome = claim.attempt(access, consumer, id);
    claimed += outcome == Claim::Outcome::kClaimed;
    if (outcome == Claim::Outcome::kGone) gone.push_back(id);
    next = pending.upper_bound(id);
  }
  const std::string entries(call.client.output().view().substr(static_cast<std::size_t>(mark)));
  call.reply.rewind(mark);
  call.reply.array(3);
  call.reply.bulk((next == pending.end() ? Id::min() : next->first).text());
  call.reply.array(claimed);
  call.reply.raw(entries);
  call.reply.array(gone.size());
  for (const Id id : gone) call.reply.bulk(id.text());
  return {};
}

struct Release {
  enum class Mode { kSilent, kFail, kFatal };

  // SILENT takes back the delivery, FAIL lets it count, and FATAL marks the entry as one never to retry.
  std::int64_t deliveries_after(std::int64_t before) const {
    if (deliveries) return *deliveries;
    return mode == Mode::kFatal ? INT64_MAX : mode == Mode::kSilent && before > 0 ? before - 1 : before;
  }

  Mode mode = Mode::kFail;
  Argv ids;
  bool force = false;
  std::optional<std::int64_t> deliveries;
};

Result<Release> read_release(Args args) {
  Release release;
  if (args.accept("silent")) {
    release.mode = Release::Mode::kSilent;
  } else if (args.accept("fatal")) {
    release.mode = Release::Mode::kFatal;
  } else if (!args.accept("fail")) {
    return error("ERR mode must be SILENT, FAIL, or FATAL");
  }
  while (!args.done()) {
    if (args.accept("ids", 1)) {
      const auto count =
          static_cast<std::size_t>(TRY(args.integer_in(1, INT32_MAX, "numids must be a positive integer")));
      if (count > args.remaining()) return error("ERR number of IDs doesn't match numids");
      release.ids = args.take(count);
    } else if (args.accept("force")) {
      release.force = true;
    } else if (args.accept("retrycount", 1)) {
      release.deliveries = TRY(args.integer());
      if (release.deliveries < 0) return error("ERR Invalid RETRYCOUNT value, must be >= 0");
    } else {
      return error("ERR Unrecognized XNACK option '{}'", args.peek());
    }
  }
  if (release.ids.empty()) return error("ERR syntax error, expected IDS keyword");
  return release;
}

Status xnack(Call& call) {
  const GroupAccess access = TRY(required_group(call));
  const Release release = TRY(read_release(Args(call.argv, 3)));
  std::int64_t released = 0;
  for (const Id id : TRY(to_ids(release.ids))) {
    const Pending* const pending = access.group->find_pending(id);
    if (pending == nullptr && !(release.force && access.stream->entries().find(id))) continue;
    access.group->release(id, release.deliveries_after(pending ? pending->deliveries : 0));
    ++released;
  }
  if (released > 0) {
    call.note_bookkeeping();
    wake_readers(call, access.key);
  }
  call.reply.integer(released);
  return {};
}

constexpr Flag kQuickWrite = Flag::kWrite | Flag::kFast;

constexpr Command kPendingCommands[] = {
    {.name = "xack",
     .arity = at_least(4),
     .flags = kQuickWrite,
     .keys = kOneKey,
     .acl = Acl::kStream,
     .handler = xack,
     .syntax = "key group id [id ...]",
     .summary = "Takes entries off a group's pending list."},
    {.name = "xnack",
     .arity = at_least(7),
     .flags = kQuickWrite,
     .keys = kOneKey,
     .acl = Acl::kStream,
     .handler = xnack,
     .syntax = "key group <SILENT | FAIL | FATAL> IDS numids id [id ...] [RETRYCOUNT count] [FORCE]",
     .summary = "Gives pending entries back to the group, for any consumer to claim at once."},
    {.name = "xpending",
     .arity = at_least(3),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kStream,
     .handler = xpending,
     .syntax = "key group [[IDLE min-idle-time] start end count [consumer]]",
     .summary = "Sums up or lists a group's pending entries."},
    {.name = "xclaim",
     .arity = at_least(6),
     .flags = kQuickWrite,
     .keys = kOneKey,
     .acl = Acl::kStream,
     .handler = xclaim,
     .syntax = "key group consumer min-idle-time id [id ...] [IDLE ms] [TIME unix-time-milliseconds] [RETRYCOUNT "
               "count] [FORCE] [JUSTID] [LASTID lastid]",
     .summary = "Hands the named pending entries to a consumer, if they have been idle."},
    {.name = "xautoclaim",
     .arity = at_least(6),
     .flags = kQuickWrite,
     .keys = kOneKey,
     .acl = Acl::kStream,
     .handler = xautoclaim,
     .syntax = "key group consumer min-idle-time start [COUNT count] [JUSTID]",
     .summary = "Scans the pending list, and hands idle entries to a consumer."},
};

}  // namespace

std::span<const Command> pending_commands() { return kPendingCommands; }

}  // namespace redoubt::server::stream
