#include "server/features/inspect/key_specs.h"

#include <optional>
#include <string_view>
#include <vector>

#include "common/base/split.h"
#include "server/features/inspect/name_list.h"

namespace redoubt::server {
namespace {

constexpr std::string_view kReadsKey = "RO access";
constexpr std::string_view kOverwritesKey = "OW update";
constexpr std::string_view kTakesFromKey = "RW access delete";

struct KeyFlags {
  std::string_view first;
  std::string_view others;  // Empty if they are the same.

  std::string_view of(std::size_t ordinal) const { return ordinal == 0 || others.empty() ? first : others; }
};

// The commands whose flags say more than their permissions do.
constexpr std::pair<KeyFlags, std::string_view> kKeyFlags[] = {
    {{"OW insert"}, "setnx msetnx"},
    {{kOverwritesKey}, "mset msetex setex psetex restore restore-asking"},
    {{kOverwritesKey, kReadsKey},
     "bitop geosearchstore sdiffstore sinterstore sunionstore zdiffstore zinterstore zunionstore zrangestore"},
    {{kReadsKey, kOverwritesKey}, "copy sort georadius georadiusbymember"},
    {{"RM delete"}, "del unlink"},
    {{"RW access"}, "pfcount pfdebug"},
    {{kTakesFromKey},
     "getdel hgetdel spop lpop rpop blpop brpop lmpop blmpop zpopmin zpopmax bzpopmin bzpopmax zmpop bzmpop migrate"},
    {{kTakesFromKey, kOverwritesKey}, "rename"},
    {{kTakesFromKey, "OW insert"}, "renamenx"},
    {{kTakesFromKey, "RW insert"}, "lmove blmove lmovem blmovem rpoplpush brpoplpush smove"},
    {{"RW access insert", kReadsKey}, "pfmerge"},
    {{"RW delete"},
     "hdel lrem ltrim srem zrem zremrangebylex zremrangebyrank zremrangebyscore xautoclaim xdel xdelex xtrim "
     "xgroup|delconsumer xgroup|destroy"},
    {{"RW insert"}, "append hsetnx linsert lpush lpushx rpush rpushx pfadd sadd xgroup|create xgroup|createconsumer"},
    {{"RW update delete"}, "xackdel"},
    {{"RW access update variable_flags"}, "set bitfield"},
    {{"RW delete variable_flags"}, "delex"},
};

KeyFlags key_flags_of(const Command& command) {
  if (command.has(Flag::kShardChannels)) return {"not_key"};
  for (const auto& [flags, names] : kKeyFlags) {
    if (is_in_name_list(names, command.name)) return flags;
  }
  if (command.access == "n") return {"RO"};
  if (command.access == "b") return {"RW access update"};
  return {command.access != "r" && command.has(Flag::kWrite) ? "RW update" : kReadsKey};
}

struct KeySpec {
  enum class Find { kUnknown, kRange, kCount };

  std::string_view flags;
  Find find = Find::kUnknown;
  int start = 0;             // Where the keys or their count begin, or else the search for the keyword.
  std::string_view keyword;  // The keys follow it.
  int last = 0;              // Of a range, from its first key. A negative one counts from the request's end.
  int step = 1;
  int limit = 0;  // With 2, the keys are the first half of what is left.
};

using enum KeySpec::Find;

// The keys that are neither at fixed places nor after a count.
constexpr std::pair<std::string_view, KeySpec> kSearchedKeys[] = {
    {"sort sort_ro", {kReadsKey}},
    {"sort", {kOverwritesKey}},
    {"georadius", {kOverwritesKey, kRange, 6, "STORE"}},
    {"georadius", {kOverwritesKey, kRange, 6, "STOREDIST"}},
    {"georadiusbymember", {kOverwritesKey, kRange, 5, "STORE"}},
    {"georadiusbymember", {kOverwritesKey, kRange, 5, "STOREDIST"}},
    {"xread", {.flags = kReadsKey, .find = kRange, .start = 1, .keyword = "STREAMS", .last = -1, .limit = 2}},
    {"xreadgroup", {.flags = kReadsKey, .find = kRange, .start = 4, .keyword = "STREAMS", .last = -1, .limit = 2}},
    {"migrate", {kTakesFromKey, kRange, 3}},
    {"migrate", {"RW access delete incomplete", kRange, -2, "KEYS", -1}},
};

std::optional<KeySpec> counted_spec(KeyFinder finder, std::string_view flags) {
  if (finder == counted_keys<1>) return KeySpec{flags, kCount, 1};
  if (finder == counted_keys<2>) return KeySpec{flags, kCount, 2};
  if (finder == counted_keys<1, 2>) return KeySpec{.flags = flags, .find = kCount, .start = 1, .step = 2};
  return std::nullopt;
}

std::vector<KeySpec> key_specs_of(const Command& command) {
  const KeyFlags flags = key_flags_of(command);
  std::vector<KeySpec> specs;
  if (KeyRange keys = command.keys; keys.first > 0) {
    if (!flags.others.empty() && keys.last != keys.first) specs.push_back({flags.first, kRange, keys.first++});
    const int last = keys.last < 0 ? keys.last : keys.last - keys.first;
    specs.push_back({flags.of(specs.size()), kRange, keys.first, "", last, keys.step});
  }
  if (command.more_keys == nullptr) return specs;
  const std::size_t fixed = specs.size();
  for (const auto& [names, spec] : kSearchedKeys) {
    if (is_in_name_list(names, command.name)) specs.push_back(spec);
  }
  if (specs.size() == fixed) {
    specs.push_back(counted_spec(command.more_keys, flags.of(fixed)).value_or(KeySpec{flags.of(fixed)}));
  }
  return specs;
}

void write_flag_words(resp::Writer& reply, std::string_view flags) {
  const auto words = split(flags, ' ');
  reply.set(std::ranges::distance(words));
  for (const std::string_view word : words) reply.simple(word);
}

void write_key_spec(resp::Writer& reply, const KeySpec& spec) {
  const auto begin_step = [&](std::string_view name, std::string_view type, std::size_t fields) {
    reply.field(name).map(2);
    reply.field("type").bulk(type);
    reply.field("spec").map(fields);
  };
  reply.map(3);
  write_flag_words(reply.field("flags"), spec.flags);
  if (spec.find == kUnknown) {  // Clients ask GETKEYS about these.
    begin_step("begin_search", "unknown", 0);
    return begin_step("find_keys", "unknown", 0);
  }
  if (spec.keyword.empty()) {
    begin_step("begin_search", "index", 1);
    reply.field("index").integer(spec.start);
  } else {
    begin_step("begin_search", "keyword", 2);
    reply.field("keyword").bulk(spec.keyword);
    reply.field("startfrom").integer(spec.start);
  }
  if (spec.find == kRange) {
    begin_step("find_keys", "range", 3);
    reply.field("lastkey").integer(spec.last);
    reply.field("keystep").integer(spec.step);
    reply.field("limit").integer(spec.limit);
  } else {
    begin_step("find_keys", "keynum", 3);
    reply.field("keynumidx").integer(0);
    reply.field("firstkey").integer(1);
    reply.field("keystep").integer(spec.step);
  }
}

// For the commands that have variable_flags.
std::optional<std::string_view> flags_of_use(const Command& command, const KeyUse& key) {
  if (command.name == "set") return key.reads ? "RW access update" : kOverwritesKey;
  if (command.name == "bitfield") return key.writes ? "RW access update" : kReadsKey;
  if (command.name == "delex") return key.reads ? kTakesFromKey : "RM delete";
  return std::nullopt;
}

}  // namespace

void write_key_specs(resp::Writer& reply, const Command& command) {
  const std::vector<KeySpec> specs = key_specs_of(command);
  reply.set(specs.size());
  for (const KeySpec& spec : specs) write_key_spec(reply, spec);
}

void write_key_flags(resp::Writer& reply, const Command& command, std::size_t ordinal, const KeyUse& key) {
  write_flag_words(reply, flags_of_use(command, key).value_or(key_flags_of(command).of(ordinal)));
}

}  // namespace redoubt::server
