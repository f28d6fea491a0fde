// XINFO.
#include <algorithm>

#include "server/features/types/stream/command_support.h"

namespace redoubt::server::stream {
namespace {

void field(resp::Writer& reply, std::string_view name, std::optional<std::int64_t> value) {
  reply.bulk(name);
  value ? reply.integer(*value) : reply.null();
}

void field(resp::Writer& reply, std::string_view name, std::string_view text) {
  reply.bulk(name);
  reply.bulk(text);
}

void write_position(resp::Writer& reply, const Stream& stream, const ConsumerGroup& group) {
  field(reply, "last-delivered-id", group.last_delivered.text());
  field(reply, "entries-read", group.entries_read);
  field(reply, "lag", stream.lag(group));
}

Status consumers(Call& call) {
  const Key key = call.args.key();
  const std::string_view group_name = call.args.next();
  const ConsumerGroup* const group = TRY(existing_stream(call, key))->find_group(group_name);
  if (group == nullptr) return no_group_in_key(key.name, group_name);
  const auto since = [now = call.db.now()](UnixMillis time) { return std::max(now - time, Millis(0)).count(); };
  call.reply.array(group->consumers().size());
  for (const auto& [name, consumer] : group->consumers()) {
    call.reply.map(4);
    field(call.reply, "name", name);
    field(call.reply, "pending", consumer.pending.size());
    field(call.reply, "idle", since(consumer.seen_at));
    field(call.reply, "inactive", consumer.active_at == Consumer::kNever ? -1 : since(consumer.active_at));
  }
  return {};
}

Status groups(Call& call) {
  const Stream& stream = *TRY(existing_stream(call, call.args.key()));
  call.reply.array(stream.groups.size());
  for (const auto& [name, group] : stream.groups) {
    call.reply.map(6);
    field(call.reply, "name", name);
    field(call.reply, "consumers", group.consumers().size());
    field(call.reply, "pending", group.pending().size());
    write_position(call.reply, stream, group);
  }
  return {};
}

void write_counters(resp::Writer& reply, const Stream& stream, UnixMillis now, std::size_t fields_to_follow) {
  const Producers::Counts tracked = stream.producers.count(now);
  reply.map(13 + fields_to_follow);
  field(reply, "length", stream.entries().size());
  // The nodes hang from one index, which is counted as their root.
  field(reply, "radix-tree-keys", stream.entries().nodes().size());
  field(reply, "radix-tree-nodes", stream.entries().nodes().size() + 1);
  field(reply, "last-generated-id", stream.history.last_id.text());
  field(reply, "max-deleted-entry-id", stream.history.max_deleted_id.text());
  field(reply, "entries-added", stream.history.entries_added);
  field(reply, "recorded-first-entry-id", stream.entries().first_id().text());
  field(reply, "idmp-duration", stream.producers.window().seconds);
  field(reply, "idmp-maxsize", stream.producers.window().size);
  field(reply, "pids-tracked", tracked.producers);
  field(reply, "iids-tracked", tracked.records);
  field(reply, "iids-added", stream.producers.added);
  field(reply, "iids-duplicates", stream.producers.duplicates);
}

// `write` gets each of the first `most` items.
template <typename Items, typename Write>
void write_pending(resp::Writer& reply, const Items& items, std::size_t most, Write write) {
  std::size_t left = std::min<std::size_t>(items.size(), most);
  reply.bulk("pending");
  reply.array(left);
  for (auto item = items.begin(); left > 0; --left) write(*item++);
}

void write_delivery(resp::Writer& reply, Id id, const Pending& pending, bool with_owner) {
  reply.array(with_owner ? 4 : 3);
  reply.bulk(id.text());
  if (with_owner) reply.bulk(pending.owner ? pending.owner->name : "");
  reply.integer(count_of(pending.delivered_at));
  reply.integer(pending.deliveries);
}

Status write_whole_group(Call& call, const Stream& stream, std::string_view name, const ConsumerGroup& group,
                         std::size_t most) {
  resp::Writer& reply = call.reply;
  reply.map(8);
  field(reply, "name", name);
  write_position(reply, stream, group);
  field(reply, "pel-count", group.pending().size());
  field(reply, "nacked-count", group.released_count());
  write_pending(reply, group.pending(), most, [&](const auto& item) {
    if (call.check_reply_size()) write_delivery(reply, item.first, item.second, true);  // It repeats the owner's name.
  });
  TRY(call.check_reply_size());
  reply.bulk("consumers");
  reply.array(group.consumers().size());
  for (const auto& [consumer_name, consumer] : group.consumers()) {
    reply.map(5);
    field(reply, "name", consumer_name);
    field(reply, "seen-time", count_of(consumer.seen_at));
    field(reply, "active-time", count_of(consumer.active_at));
    field(reply, "pel-count", consumer.pending.size());
    write_pending(reply, consumer.pending, most,
                  [&](Id id) { write_delivery(reply, id, *group.find_pending(id), false); });
  }
  return {};
}

Status describe(Call& call) {
  const Stream& stream = *TRY(existing_stream(call, call.args.key()));
  resp::Writer& reply = call.reply;
  if (call.args.done()) {
    write_counters(reply, stream, call.db.now(), 3);
    field(reply, "groups", stream.groups.size());
    for (const auto& [name, entry] :
         {std::pair("first-entry", stream.entries().front()), std::pair("last-entry", stream.entries().back())}) {
      reply.bulk(name);
      entry ? write_entry(reply, *entry) : reply.null();
    }
    return {};
  }

  if (!call.args.accept("full")) return bad_subcommand(call.argv);
  const std::int64_t count = call.args.remaining() == 2 && call.args.accept("count") ? TRY(call.args.integer()) : -1;
  if (!call.args.done()) return bad_subcommand(call.argv);
  const std::size_t most = count < 0 ? 10 : count == 0 ? SIZE_MAX : count;
  write_counters(reply, stream, call.db.now(), 2);
  reply.bulk("entries");
  write_range(reply, stream, Id::min(), Id::max(), most);
  reply.bulk("groups");
  reply.array(stream.groups.size());
  for (const auto& [name, group] : stream.groups) TRY(write_whole_group(call, stream, name, group, most));
  return {};
}

constexpr KeyRange kKey{2, 2, 1};

constexpr Command kInfoCommands[] = {
    {.name = "xinfo|consumers",
     .arity = exactly(4),
     .flags = Flag::kReadOnly,
     .keys = kKey,
     .acl = Acl::kStream,
     .handler = consumers,
     .syntax = "key group",
     .summary = "Lists a group's consumers."},
    {.name = "xinfo|groups",
     .arity = exactly(3),
     .flags = Flag::kReadOnly,
     .keys = kKey,
     .acl = Acl::kStream,
     .handler = groups,
     .syntax = "key",
     .summary = "Lists a stream's consumer groups, with their lag."},
    {.name = "xinfo|stream",
     .arity = at_least(3),
     .flags = Flag::kReadOnly,
     .keys = kKey,
     .acl = Acl::kStream,
     .handler = describe,
     .syntax = "key [FULL [COUNT count]]",
     .summary = "Describes a stream."},
};

}  // namespace

std::span<const Command> info_commands() { return kInfoCommands; }

}  // namespace redoubt::server::stream
