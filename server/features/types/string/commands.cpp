// Reading strings, and changing parts of them.
#include "server/features/types/string/commands.h"

#include <algorithm>

#include "server/engine/call.h"
#include "server/engine/command_table.h"

namespace redoubt::server {
namespace {

Status check_length(const Call& call, std::size_t start, std::size_t added) {
  if (start + added <= call.longest_string() || call.db.lapsed(Slot{}) == Db::Lapsed::kLive) return {};
  return error("ERR string exceeds maximum allowed size (proto-max-bulk-len)");
}

Status get(Call& call) {
  call.reply.bulk_or_null(TRY(call.db.string(call.args.key())));
  return {};
}

Status mget(Call& call) {
  call.reply.array(call.args.remaining());
  return call.for_each_key(1, [&](const Key& key) -> Status {
    const Record* record = call.db.find(key);
    if (record == nullptr || record->type() != ValueType::kString) {
      call.reply.null();
      return {};
    }
    if (record->object() != nullptr) TRY(call.check_reply_size(record->string().size()));
    call.reply.bulk(record->string());
    return {};
  });
}

Status string_length(Call& call) {
  call.reply.integer(std::ssize(TRY(call.db.string(call.args.key())).value_or("")));
  return {};
}

std::string_view inclusive_slice(std::string_view text, std::int64_t first, std::int64_t last) {
  if (first < 0 && last < 0 && first > last) return {};
  const std::int64_t size = std::ssize(text);
  first = first < 0 ? std::max<std::int64_t>(0, size + first) : first;
  last = std::min(last < 0 ? std::max<std::int64_t>(0, size + last) : last, size - 1);
  return first > last ? std::string_view() : text.substr(first, last - first + 1);
}

Status getrange(Call& call) {
  const Key key = call.args.key();
  const std::int64_t first = TRY(call.args.integer());
  const std::int64_t last = TRY(call.args.integer());
  call.reply.bulk(inclusive_slice(TRY(call.db.string(key)).value_or(""), first, last));
  return {};
}

Status write_at(Call& call, const Key& key, Record* record, std::size_t offset, std::string_view bytes) {
  TRY(check_length(call, offset, bytes.size()));
  const std::size_t size = std::max(record == nullptr ? 0 : record->string().size(), offset + bytes.size());
  std::ranges::copy(bytes, call.db.edit_string(key, record, size).subspan(offset).begin());
  call.db.changed(key, Event::kString, call.command.name);
  call.reply.integer(static_cast<std::int64_t>(size));
  return {};
}

Status setrange(Call& call) {
  const Key key = call.args.key();
  const std::int64_t offset = TRY(call.args.integer());
  if (offset < 0) return error("ERR offset is out of range");
  const std::string_view bytes = call.args.next();
  Record* record = TRY(call.db.find(key, ValueType::kString));
  if (!bytes.empty()) return write_at(call, key, record, offset, bytes);
  call.reply.integer(record == nullptr ? 0 : std::ssize(record->string()));
  return {};
}

Status append(Call& call) {
  const Key key = call.args.key();
  Record* record = TRY(call.db.find(key, ValueType::kString));
  return write_at(call, key, record, record == nullptr ? 0 : record->string().size(), call.args.next());
}

constexpr Command kStringCommands[] = {
    {.name = "get",
     .arity = exactly(2),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kString,
     .handler = get,
     .syntax = "key",
     .summary = "Reads a string."},
    {.name = "mget",
     .arity = at_least(2),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kAllKeys,
     .acl = Acl::kString,
     .handler = mget,
     .syntax = "key [key ...]",
     .summary = "Reads several strings."},
    {.name = "strlen",
     .arity = exactly(2),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .access = "n",
     .acl = Acl::kString,
     .handler = string_length,
     .syntax = "key",
     .summary = "Counts a string's bytes."},
    {.name = "getrange",
     .arity = exactly(4),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kString,
     .handler = getrange,
     .syntax = "key start end",
     .summary = "Reads part of a string."},
    {.name = "substr",
     .arity = exactly(4),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kString,
     .handler = getrange,
     .syntax = "key start end",
     .summary = "An older name for GETRANGE."},
    {.name = "setrange",
     .arity = exactly(4),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kOneKey,
     .acl = Acl::kString,
     .handler = setrange,
     .syntax = "key offset value",
     .summary = "Overwrites part of a string, padding it with zeros."},
    {.name = "append",
     .arity = exactly(3),
     .flags = Flag::kWrite | Flag::kDenyOom | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kString,
     .handler = append,
     .syntax = "key value",
     .summary = "Adds bytes to the end of a string."},
};

}  // namespace

void add_string_commands(CommandTable& table) {
  table.add("string", kStringCommands);
  add_string_set_commands(table);
  add_counter_commands(table);
  add_lcs_command(table);
}

}  // namespace redoubt::server
