// Reading entries: by range, as they arrive, and as a member of a group.
#include <algorithm>

#include "server/features/types/stream/command_support.h"
#include "server/features/types/stream/streams.h"

namespace redoubt::server::stream {
namespace {

Status xlen(Call& call) {
  const Stream* const stream = TRY(call.db.object<Stream>(call.args.key()));
  call.reply.integer(stream ? static_cast<std::int64_t>(stream->entries().size()) : 0);
  return {};
}

template <bool kBackwards>
Status xrange(Call& call) {
  const Key key = call.args.key();
  const Argv bounds = call.args.take(2);
  const Id first = TRY(to_range_start(bounds[kBackwards ? 1 : 0]));
  const Id last = TRY(to_range_end(bounds[kBackwards ? 0 : 1]));
  std::int64_t count = INT64_MAX;
  while (call.args.accept("count", 1)) count = TRY(call.args.integer());
  TRY(call.args.finish());
  const Stream* const stream = TRY(call.db.object<Stream>(key));
  if (stream == nullptr) {
    call.reply.array(0);
  } else if (count <= 0) {
    call.reply.null_array();
  } else {
    write_range(call.reply, *stream, first, last, count, kBackwards);
  }
  return {};
}

struct ReadOptions {
  std::uint64_t count = UINT64_MAX;      // For each stream.
  std::uint64_t max_count = UINT64_MAX;  // For all together.
  std::uint64_t max_bytes = UINT64_MAX;
  std::optional<Timeout> block;
  std::optional<std::string_view> group;
  std::string_view consumer;
  bool no_ack = false;
  std::optional<Millis> claim_after;
  Argv keys;
  Argv positions;
};

Result<std::uint64_t> read_cap(Args& args, std::string_view option) {
  const std::int64_t cap = TRY(args.integer());
  if (cap <= 0) return error("ERR {} must be a positive integer", option);
  return static_cast<std::uint64_t>(cap);
}

Result<ReadOptions> read_options(Call& call, bool in_group) {
  const auto only_in_group = [in_group](std::string_view option) {
    return in_group ? Status()
                    : error("ERR The {} option is only supported by XREADGROUP. You called XREAD instead.", option);
  };
  ReadOptions options;
  Args& args = call.args;
  while (!args.accept("streams", 1)) {
    if (args.accept("block", 1)) {
      options.block = TRY(to_timeout_from_millis(args.next()));
    } else if (args.accept("count", 1)) {
      const std::int64_t count = TRY(args.integer());
      options.count = count > 0 ? count : UINT64_MAX;
    } else if (args.accept("maxcount", 1)) {
      options.max_count = TRY(read_cap(args, "MAXCOUNT"));
    } else if (args.accept("maxsize", 1)) {
      options.max_bytes = TRY(read_cap(args, "MAXSIZE"));
    } else if (args.accept("group", 2)) {
      TRY(only_in_group("GROUP"));
      options.group = args.next();
      options.consumer = args.next();
    } else if (args.accept("noack")) {
      TRY(only_in_group("NOACK"));
      options.no_ack = true;
    } else if (args.accept("claim", 1)) {
      TRY(only_in_group("CLAIM"));
      options.claim_after = Millis(TRY(args.integer("min-idle-time is not an integer or out of range")));
      if (options.claim_after < Millis(0)) return error("ERR min-idle-time must be a positive integer");
    } else {
      return syntax_error();
    }
  }
  if (args.remaining() % 2 != 0) {
    return error("ERR Unbalanced '{}' list of streams: for each stream key an {} must be specified.", call.command.name,
                 in_group ? "ID or '>'" : "ID, '+', or '$'");
  }
  if (in_group && !options.group) return error("ERR Missing GROUP option for XREADGROUP");
  if (options.count != UINT64_MAX && options.max_count < options.count) {
    return error("ERR MAXCOUNT must be greater than or equal to COUNT");
  }
  options.count = std::min(options.count, options.max_count);
  options.keys = args.take(args.remaining() / 2);
  options.positions = args.rest();
  return options;
}

// Skips the options' values, since a group or a consumer may be named "streams".
void keys_after_streams(Argv argv, PositionVisitor visit) {
  Args args(argv, 1);
  while (!args.accept("streams")) {
    if (args.accept("group", 2)) {
      args.take(2);
    } else if (args.accept("block", 1) || args.accept("count", 1) || args.accept("claim", 1) ||
               args.accept("maxcount", 1) || args.accept("maxsize", 1)) {
      args.next();
    } else if (!args.accept("noack")) {
      return;
    }
  }
  if (args.remaining() % 2 != 0) return;
  for (std::size_t i = 0; i < args.remaining() / 2; ++i) visit(args.position() + i);
}

// The reply: each stream that has something to give, with its entries.
class Batches {
 public:
  Batches(resp::Writer& reply, const ReadOptions& options) : reply_(reply), options_(options), start_(reply.mark()) {}

  // An entry is never cut, so the one that reaches MAXSIZE is the last.
  bool is_full() const {
    return entries_ > 0 && (entries_ >= options_.max_count || reply_.bytes_since(start_) >= options_.max_bytes);
  }
  // Call after writing each entry. Returns whether another may follow.
  bool count_entry() {
    ++entries_;
    return !is_full();
  }

  // `write` writes entries and returns how many.
  void add(std::string_view key, bool even_if_empty, FunctionRef<std::size_t()> write) {
    const resp::Writer::Mark before = reply_.mark();
    if (!reply_.resp3()) reply_.array(2);
    reply_.bulk(key);
    const resp::Writer::Mark entries = reply_.mark();
    const std::size_t count = write();
    if (count == 0 && !even_if_empty) return reply_.rewind(before);
    reply_.array_at(entries, count);
    ++streams_;
  }

  // False if there was nothing, and so nothing is written.
  bool finish() {
    if (streams_ > 0) reply_.resp3() ? reply_.map_at(start_, streams_) : reply_.array_at(start_, streams_);
    return streams_ > 0;
  }

 private:
  resp::Writer& reply_;
  const ReadOptions& options_;
  resp::Writer::Mark start_;
  std::size_t entries_ = 0;
  std::size_t streams_ = 0;
};

std::size_t scan_after(const Stream& stream, Id after, std::uint64_t most, Batches& batches,
                       FunctionRef<void(const Entry&)> write) {
  std::size_t count = 0;
  if (most == 0 || batches.is_full() || after >= stream.history.last_id) return 0;
  stream.entries().scan(*after.next(), Id::max(), [&](const Entry& entry) {
    write(entry);
    ++count;
    return batches.count_entry() && count < most;
  });
  return count;
}

Result<Id> to_read_position(std::string_view text, const Stream* stream) {
  if (text == "$") return stream ? stream->history.last_id : Id::min();
  if (text == "+") return stream && !stream->entries().empty() ? *stream->entries().back()->id.previous() : Id::min();
  if (text != ">") return to_id(text);
  return error("ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.");
}

Status xread(Call& call) {
  const ReadOptions options = TRY(read_options(call, false));
  absl::InlinedVector<std::pair<const Stream*, Id>, 4> sources;
  for (std::size_t i = 0; i < options.keys.size(); ++i) {
    const Stream* const stream = TRY(call.db.object<Stream>(Key(options.keys[i])));
    sources.emplace_back(stream, TRY(to_read_position(options.positions[i], stream)));
  }
  Batches batches(call.reply, options);
  for (std::size_t i = 0; i < sources.size() && !batches.is_full(); ++i) {
    if (sources[i].first == nullptr) continue;
    batches.add(options.keys[i], false, [&] {
      return scan_after(*sources[i].first, sources[i].second, options.count, batches,
                        [&](const Entry& entry) { write_entry(call.reply, entry); });
    });
    if (i > 0) TRY(call.check_reply_size());
  }
  if (batches.finish()) return {};
  if (!options.block || !call.may_block()) return call.reply.null_array(), Status();

  // "$" must go on meaning the last id as it is now.
  std::vector<std::string> resolved(call.argv.begin(), call.argv.end() - std::ssize(sources));
  for (std::size_t i = 0; i < sources.size(); ++i) {
    resolved.emplace_back(options.positions[i] == "$" ? sources[i].second.text().view() : options.positions[i]);
  }
  return call.block(
      {.keys = options.keys, .type = Stream::kType, .timeout = *options.block, .argv = std::move(resolved)});
}

// One consumer's read of one stream. Each step writes entries and returns how many.
class GroupRead {
 public:
  GroupRead(const GroupAccess& access, const ReadOptions& options, Batches& batches)
      : access_(access),
        options_(options),
        batches_(batches),
        reply_(access.call.reply),
        now_(access.call.db.now()),
        consumer_(access.consumer(options.consumer)) {}

  // What the consumer has pending, again.
  std::size_t history(Id after) {
    Ids ids;
    for (auto id = consumer_.pending.upper_bound(after); id != consumer_.pending.end() && ids.size() < options_.count;
         ++id) {
      ids.push_back(*id);
    }
    std::size_t written = 0;
    for (const Id id : ids) {
      if (const auto entry = access_.stream->entries().find(id)) {
        write_entry(reply_, *entry);
        deliver_again(id);
      } else {
        reply_.array(2);
        reply_.bulk(id.text());
        reply_.null_array();
      }
      ++written;
      if (!batches_.count_entry()) break;
    }
    return written;
  }

  std::size_t news() {
    const std::size_t claimed = options_.claim_after ? claim() : 0;
    Ids ids;
    ConsumerGroup& group = *access_.group;
    scan_after(*access_.stream, group.last_delivered, options_.count - claimed, batches_, [&](const Entry& entry) {
      options_.claim_after ? write_with_history(entry, Millis(0), 0) : write_entry(reply_, entry);
      access_.stream->advance(group, entry.id);
      ids.push_back(entry.id);
    });
    if (ids.empty()) return claimed;
    if (!options_.no_ack) {
      access_.assign(ids, consumer_, now_, 1);
      consumer_.active_at = now_;
    }
    access_.replicate_position();
    return claimed + ids.size();
  }

 private:
  std::size_t claim() {
    std::vector<Entry> entries;
    access_.group->scan_waiting(now_ - *options_.claim_after, [&](Id id) {
      if (const auto entry = access_.stream->entries().find(id)) entries.push_back(*entry);
      return entries.size() < options_.count;
    });
    std::size_t written = 0;
    for (const Entry& entry : entries) {
      const Pending& pending = *access_.group->find_pending(entry.id);
      write_with_history(entry, now_ - pending.delivered_at, pending.deliveries);
      deliver_again(entry.id);
      consumer_.active_at = now_;
      ++written;
      if (!batches_.count_entry()) break;
    }
    return written;
  }

  void write_with_history(const Entry& entry, Millis idle, std::int64_t deliveries) {
    write_entry(reply_, entry, 2);
    reply_.integer(idle.count());
    reply_.integer(deliveries);
  }

  void deliver_again(Id id) {
    access_.assign({&id, 1}, consumer_, now_, access_.group->find_pending(id)->next_delivery());
  }

  const GroupAccess& access_;
  const ReadOptions& options_;
  Batches& batches_;
  resp::Writer& reply_;
  UnixMillis now_;
  Consumer& consumer_;
};

// Id::max() stands for ">".
Result<Id> to_group_position(std::string_view text) {
  if (text == ">") return Id::max();
  if (text != "$" && text != "+") return to_id(text);
  return error(
      "ERR The {0} ID is meaningless in the context of XREADGROUP: you want to read the history of this consumer by "
      "specifying a proper ID, or use the > ID to get new messages. The {0} ID would just return an empty result set.",
      text);
}

// Time alone can give a blocked claimer something, with no command to wake it.
void wake_when_claimable(const GroupAccess& access, Millis idle) {
  access.group->scan_waiting(UnixMillis::max(), [&](Id id) {
    if (!access.stream->entries().find(id)) return true;
    const UnixMillis since = access.group->find_pending(id)->delivered_at;
    access.call.owner<Streams>().wake_at(since + std::min(idle, UnixMillis::max() - since), access.call.db.index(),
                                         access.key.name);
    return false;
  });
}

Status xreadgroup(Call& call) {
  ReadOptions options = TRY(read_options(call, true));
  absl::InlinedVector<std::pair<GroupAccess, Id>, 2> sources;
  for (std::size_t i = 0; i < options.keys.size(); ++i) {
    const GroupAccess access =
        TRY(GroupAccess::require(call, Key(options.keys[i]), *options.group, " in XREADGROUP with GROUP option"));
    sources.emplace_back(access, TRY(to_group_position(options.positions[i])));
  }
  Batches batches(call.reply, options);
  for (const auto& [access, position] : sources) {
    GroupRead read(access, options, batches);
    const Id after = position;
    if (after != Id::max()) options.claim_after.reset();  // As in Redis, for the streams that follow too.
    batches.add(access.key.name, after != Id::max(),
                [&] { return after == Id::max() ? read.news() : read.history(after); });
    // Entries have been delivered by now, so a huge reply is cut short rather than refused.
    if (batches.is_full() || !call.check_reply_size()) break;
  }
  if (batches.finish()) return {};
  if (!options.block || !call.may_block()) return call.reply.null_array(), Status();
  if (options.claim_after) {
    for (const auto& source : sources) wake_when_claimable(source.first, *options.claim_after);
  }
  return call.block({.keys = options.keys, .type = Stream::kType, .timeout = *options.block, .wake_on_delete = true});
}

constexpr Command kReadCommands[] = {
    {.name = "xlen",
     .arity = exactly(2),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .access = "n",
     .acl = Acl::kStream,
     .handler = xlen,
     .syntax = "key",
     .summary = "Counts a stream's entries."},
    {.name = "xrange",
     .arity = at_least(4),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kStream,
     .handler = xrange<false>,
     .syntax = "key start end [COUNT count]",
     .summary = "Returns the entries between two ids."},
    {.name = "xrevrange",
     .arity = at_least(4),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kStream,
     .handler = xrange<true>,
     .syntax = "key end start [COUNT count]",
     .summary = "Returns the entries between two ids, newest first."},
    {.name = "xread",
     .arity = at_least(4),
     .flags = Flag::kReadOnly | Flag::kBlocking,
     .more_keys = keys_after_streams,
     .acl = Acl::kStream,
     .handler = xread,
     .syntax =
         "[COUNT count] [MAXCOUNT maxcount] [MAXSIZE maxsize] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]",
     .summary = "Returns the entries after an id in each stream, and can wait for some."},
    {.name = "xreadgroup",
     .arity = at_least(7),
     .flags = Flag::kWrite | Flag::kBlocking,
     .more_keys = keys_after_streams,
     .access = "r",
     .acl = Acl::kStream,
     .handler = xreadgroup,
     .syntax = "GROUP group consumer [COUNT count] [MAXCOUNT maxcount] [MAXSIZE maxsize] [BLOCK milliseconds] "
               "[CLAIM min-idle-time] [NOACK] STREAMS key [key ...] id [id ...]",
     .summary = "Delivers new, idle or pending entries to a consumer, and can wait for some."},
};

}  // namespace

std::span<const Command> read_commands() { return kReadCommands; }

}  // namespace redoubt::server::stream
