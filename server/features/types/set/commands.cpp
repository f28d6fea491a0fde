#include "server/features/types/set/commands.h"

#include "server/engine/registry.h"
#include "server/features/types/collection/member_prefetch.h"
#include "server/features/types/collection/sampling.h"
#include "server/features/types/set/codec.h"
#include "server/features/types/set/set.h"

namespace redoubt::server {
namespace {

Status sadd(Call& call) {
  const Key key = call.args.key();
  Set* const set = TRY(call.db.object_or_create<Set>(key));
  set->expect(call.args.remaining());
  std::size_t added = 0;
  const Argv members = call.args.rest();
  for (std::size_t i = 0; i < members.size(); ++i) {
    prefetch_members(*set, i, members.size(), [&](std::size_t at) { return members[at]; });
    added += set->insert(members[i]);
  }
  if (added > 0) call.db.changed(key, Event::kSet, "sadd");
  return reply_count(call, added);
}

Status srem(Call& call) {
  const Key key = call.args.key();
  Set* const set = TRY(call.db.object<Set>(key));
  if (set == nullptr) return reply_count(call, 0);
  std::size_t removed = 0;
  for (const std::string_view member : call.args.rest()) removed += set->erase(member);
  if (removed > 0) report_removal(call.db, key, *set, Event::kSet, "srem");
  return reply_count(call, removed);
}

Status smove(Call& call) {
  const Key from = call.args.key();
  const Key to = call.args.key();
  const std::string_view member = call.args.next();
  Set* const source = TRY(call.db.object<Set>(from));
  if (source == nullptr) return reply_count(call, 0);
  Set* target = TRY(call.db.object<Set>(to));
  if (source == target) return reply_count(call, source->contains(member));
  if (!source->erase(member)) return reply_count(call, 0);
  report_removal(call.db, from, *source, Event::kSet, "srem");
  if (target == nullptr) target = call.db.create<Set>(to);
  if (target->insert(member)) call.db.changed(to, Event::kSet, "sadd");
  return reply_count(call, 1);
}

Status sismember(Call& call) {
  const Set* const set = TRY(call.db.object<Set>(call.args.key()));
  return reply_count(call, set != nullptr && set->contains(call.args.next()));
}

Status smismember(Call& call) {
  const Set* const set = TRY(call.db.object<Set>(call.args.key()));
  call.reply.array(call.args.remaining());
  for (const std::string_view member : call.args.rest()) call.reply.integer(set != nullptr && set->contains(member));
  return {};
}

Status smembers(Call& call) {
  const Set* const set = TRY(call.db.object<Set>(call.args.key()));
  call.reply.set(set != nullptr ? set->size() : 0);
  if (set != nullptr) set->for_each([&](Element member) { write_element(call.reply, member); });
  return {};
}

void pop_all(Call& call, const Key& key, const Set& set) {
  set.for_each([&](Element member) { write_element(call.reply, member); });
  call.db.changed(key, Event::kSet, "spop");
  call.db.erase_emptied(key);
  call.replicate({"DEL", key.name});
}

void pop_some(Call& call, const Key& key, Set& set, std::size_t count) {
  constexpr std::size_t kMembersPerEffect = 1024;
  std::vector<std::string> members;
  sample_distinct(set, count, [&](Element member) { members.push_back(member.string()); });
  std::vector<std::string_view> effect = {"SREM", key.name};
  for (const std::string& member : members) {
    call.reply.bulk(member);
    set.erase(member);
    effect.emplace_back(member);
    if (effect.size() < 2 + kMembersPerEffect && &member != &members.back()) continue;
    call.replicate(effect);
    effect.resize(2);
  }
  call.db.changed(key, Event::kSet, "spop");
}

Status spop(Call& call) {
  const Key key = call.args.key();
  if (call.args.remaining() > 1) return syntax_error();
  const bool counted = !call.args.done();
  const std::size_t wanted = counted ? TRY(call.args.count()) : 1;
  Set* const set = TRY(call.db.object<Set>(key));
  const std::size_t count = set != nullptr ? std::min(wanted, set->size()) : 0;
  if (counted) call.reply.set(count);
  if (count == 0) return counted ? Status() : reply_null(call);
  count == set->size() ? pop_all(call, key, *set) : pop_some(call, key, *set, count);
  return {};
}

Status srandmember(Call& call) {
  const Key key = call.args.key();
  if (call.args.remaining() > 1) return syntax_error();
  if (call.args.done()) return reply_random_name(call, TRY(call.db.object<Set>(key)));
  const SampleRequest request = TRY(SampleRequest::read(call.args, {}));
  return reply_sample(call, TRY(call.db.object<Set>(key)), request, [](Element) {});
}

Status sscan(Call& call) {
  const Key key = call.args.key();
  const std::uint64_t cursor = TRY(to_cursor(call.args.next()));
  return reply_scan_of(call, TRY(call.db.object<Set>(key)), cursor, ScanKind::kOther,
                       [](Element member, const ScanOptions& options, std::vector<std::string>& items) {
                         if (options.matches(member.text())) items.push_back(member.string());
                       });
}

constexpr Command kSetCommands[] = {
    {.name = "sadd",
     .arity = at_least(3),
     .flags = Flag::kWrite | Flag::kDenyOom | Flag::kFast,
     .keys = kOneKey,
     .member = 2,
     .acl = Acl::kSet,
     .handler = sadd,
     .syntax = "key member [member ...]",
     .summary = "Adds members to a set."},
    {.name = "srem",
     .arity = at_least(3),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .member = 2,
     .acl = Acl::kSet,
     .handler = srem,
     .syntax = "key member [member ...]",
     .summary = "Removes members from a set."},
    {.name = "smove",
     .arity = exactly(4),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kTwoKeys,
     .access = "bw",
     .acl = Acl::kSet,
     .handler = smove,
     .syntax = "source destination member",
     .summary = "Moves a member from one set to another."},
    {.name = "scard",
     .arity = exactly(2),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .access = "n",
     .acl = Acl::kSet,
     .handler = reply_size<Set>,
     .syntax = "key",
     .summary = "Counts the members of a set."},
    {.name = "sismember",
     .arity = exactly(3),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .member = 2,
     .access = "n",
     .acl = Acl::kSet,
     .handler = sismember,
     .syntax = "key member",
     .summary = "Tells whether a set holds a member."},
    {.name = "smismember",
     .arity = at_least(3),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .member = 2,
     .acl = Acl::kSet,
     .handler = smismember,
     .syntax = "key member [member ...]",
     .summary = "Tells which of several members a set holds."},
    {.name = "smembers",
     .arity = exactly(2),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kSet,
     .handler = smembers,
     .syntax = "key",
     .summary = "Lists the members of a set."},
    {.name = "spop",
     .arity = at_least(2),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .access = "b",
     .acl = Acl::kSet,
     .handler = spop,
     .syntax = "key [count]",
     .summary = "Takes random members out of a set."},
    {.name = "srandmember",
     .arity = at_least(2),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kSet,
     .handler = srandmember,
     .syntax = "key [count]",
     .summary = "Picks random members of a set."},
    {.name = "sscan",
     .arity = at_least(3),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kSet,
     .handler = sscan,
     .syntax = "key cursor [MATCH pattern] [COUNT count]",
     .summary = "Walks through a set in steps."},
};

}  // namespace

void add_sets(Registry& registry) {
  registry.codecs.add(Set::kType, set_codec());
  registry.commands.add("set", kSetCommands);
  add_set_algebra_commands(registry.commands);
}

}  // namespace redoubt::server
