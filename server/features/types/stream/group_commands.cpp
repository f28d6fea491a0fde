// XGROUP: making and removing groups and consumers.
#include <algorithm>

#include "server/features/types/stream/command_support.h"

namespace redoubt::server::stream {
namespace {

Error needs_key() {
  return error(
      "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to use the MKSTREAM "
      "option to create an empty stream automatically.");
}

Result<GroupAccess> existing_group(Call& call) {
  const Key key(call.argv[2]);
  const std::string_view name = call.argv[3];
  Stream* const stream = TRY(call.db.object<Stream>(key));
  if (stream == nullptr) return needs_key();
  ConsumerGroup* const group = stream->find_group(name);
  if (group == nullptr) return no_group_in_key(key.name, name);
  return GroupAccess{call, key, name, stream, group};
}

struct PositionOptions {
  bool make_stream = false;
  std::int64_t entries_read = -1;

  void place(ConsumerGroup& group, Id id, const Stream& stream) const {
    group.last_delivered = id;
    group.entries_read.reset();
    if (entries_read >= 0) group.entries_read = std::min<std::uint64_t>(entries_read, stream.history.entries_added);
  }
};

Result<PositionOptions> read_position_options(Call& call, bool creating) {
  PositionOptions options;
  for (Args args(call.argv, 5); !args.done();) {
    if (creating && args.accept("mkstream")) {
      options.make_stream = true;
    } else if (args.accept("entriesread", 1)) {
      options.entries_read = TRY(args.integer());
      if (options.entries_read < -1) return error("ERR value for ENTRIESREAD must be positive or -1");
    } else {
      return bad_subcommand(call.argv);
    }
  }
  return options;
}

void report(Call& call, const Key& key, std::string_view event) {
  call.note_bookkeeping();
  call.db.notify(key, Event::kStream, event);
}

Status create(Call& call) {
  const PositionOptions options = TRY(read_position_options(call, true));
  const Key key = call.args.key();
  const std::string_view name = call.args.next();
  const std::string_view position = call.args.next();
  Stream* stream = TRY(call.db.object<Stream>(key));
  if (stream == nullptr && !options.make_stream) return needs_key();
  if (call.args.remaining() > 3) return bad_subcommand(call.argv);
  const Id id = position != "$" ? TRY(to_id(position)) : stream ? stream->history.last_id : Id::min();
  if (stream == nullptr) {
    stream = create_stream(call, key);
    call.db.modified(key);
  }
  const auto [named, is_new] = stream->groups.try_emplace(std::string(name));
  if (!is_new) return error("BUSYGROUP Consumer Group name already exists");
  options.place(named->second, id, *stream);
  report(call, key, "xgroup-create");
  call.reply.ok();
  return {};
}

Status setid(Call& call) {
  const PositionOptions options = TRY(read_position_options(call, false));
  const GroupAccess access = TRY(existing_group(call));
  if (call.argv.size() > 7) return bad_subcommand(call.argv);
  const std::string_view position = call.argv[4];
  options.place(*access.group, position == "$" ? access.stream->history.last_id : TRY(to_position(position)),
                *access.stream);
  report(call, access.key, "xgroup-setid");
  wake_readers(call, access.key);
  call.reply.ok();
  return {};
}

Status destroy(Call& call) {
  const Key key = call.args.key();
  Stream* const stream = TRY(call.db.object<Stream>(key));
  if (stream == nullptr) return needs_key();
  const bool existed = stream->groups.erase(std::string(call.args.next())) > 0;
  if (existed) {
    report(call, key, "xgroup-destroy");
    wake_readers(call, key);
  }
  call.reply.integer(existed);
  return {};
}

Status createconsumer(Call& call) {
  const GroupAccess access = TRY(existing_group(call));
  const bool is_new = access.group->find_consumer(call.argv[4]) == nullptr;
  if (is_new) access.consumer(call.argv[4]);
  call.reply.integer(is_new);
  return {};
}

Status delconsumer(Call& call) {
  const GroupAccess access = TRY(existing_group(call));
  Consumer* const consumer = access.group->find_consumer(call.argv[4]);
  call.reply.integer(consumer ? std::ssize(consumer->pending) : 0);
  if (consumer) {
    access.group->remove_consumer(*consumer);
    report(call, access.key, "xgroup-delconsumer");
  }
  return {};
}

constexpr Flag kGrowsGroups = Flag::kWrite | Flag::kDenyOom;
constexpr KeyRange kGroupsKey{2, 2, 1};

constexpr Command kGroupCommands[] = {
    {.name = "xgroup|create",
     .arity = at_least(5),
     .flags = kGrowsGroups,
     .keys = kGroupsKey,
     .acl = Acl::kStream,
     .handler = create,
     .syntax = "key group <id | $> [MKSTREAM] [ENTRIESREAD entries-read]",
     .summary = "Makes a consumer group that reads on from an id."},
    {.name = "xgroup|createconsumer",
     .arity = exactly(5),
     .flags = kGrowsGroups,
     .keys = kGroupsKey,
     .acl = Acl::kStream,
     .handler = createconsumer,
     .syntax = "key group consumer",
     .summary = "Adds a consumer to a group."},
    {.name = "xgroup|delconsumer",
     .arity = exactly(5),
     .flags = Flag::kWrite,
     .keys = kGroupsKey,
     .acl = Acl::kStream,
     .handler = delconsumer,
     .syntax = "key group consumer",
     .summary = "Removes a consumer and its pending list."},
    {.name = "xgroup|destroy",
     .arity = exactly(4),
     .flags = Flag::kWrite,
     .keys = kGroupsKey,
     .acl = Acl::kStream,
     .handler = destroy,
     .syntax = "key group",
     .summary = "Removes a consumer group."},
    {.name = "xgroup|setid",
     .arity = at_least(5),
     .flags = Flag::kWrite,
     .keys = kGroupsKey,
     .acl = Acl::kStream,
     .handler = setid,
     .syntax = "key group <id | $> [ENTRIESREAD entries-read]",
     .summary = "Moves the id from which a group reads on."},
};

}  // namespace

std::span<const Command> group_commands() { return kGroupCommands; }

}  // namespace redoubt::server::stream
