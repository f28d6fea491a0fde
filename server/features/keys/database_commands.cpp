// Listing, counting, emptying and swapping whole databases.
#include <algorithm>

#include "common/resp/scan_cursor.h"
#include "server/data/keyspace/databases.h"
#include "server/data/keyspace/scan_boundary.h"
#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/command_table.h"
#include "server/engine/cursors.h"
#include "server/engine/scan.h"
#include "server/features/keys/commands.h"

namespace redoubt::server {
namespace {

// Tells which records a client may see.
class Visibility {
 public:
  explicit Visibility(const KeyspaceContext& context) : context_(context), some_hidden_(context.hidden_slots.any()) {}

  bool hidden(const Record& record) const {
    return some_hidden_ && context_.hidden_slots[index_of(slot_of(record.name()))];
  }
  bool operator()(const Record& record) const { return !record.expired(context_.now) && !hidden(record); }

 private:
  const KeyspaceContext& context_;
  bool some_hidden_;
};

Status keys(Call& call) {
  const std::string_view pattern = call.args.next();
  const Visibility visible(call.keyspace());
  const resp::Writer::Mark mark = call.reply.mark();
  std::size_t count = 0;
  call.db.table().for_each([&](const Record* record) {
    if (!visible(*record) || !glob_match(pattern, record->name())) return;
    call.reply.bulk(record->name());
    ++count;
  });
  call.reply.array_at(mark, count);
  return {};
}

Status scan(Call& call) {
  // A proxy's next call may reach another node. Between slots that repeats no key.
  constexpr std::size_t kLargestWholeSlot = 1024;
  const std::uint64_t cursor = TRY(to_cursor(call.args.next()));
  const ScanOptions options = TRY(read_scan_options(call.args, ScanKind::kKeys));
  const KeyspaceContext& keyspace = call.keyspace();
  std::vector<std::string_view> names;
  std::int64_t seen = 0;
  const auto visit = [&](const Record* record) {
    ++seen;
    if (options.type && !equals_ignore_case(*options.type, type_name(record->type()))) return;
    if (!record->expired(keyspace.now) && options.matches(record->name())) names.push_back(record->name());
  };
  const Cursors cursors(call.facts().run_id);
  ScanPlace place = cursors.among_keys(cursor);
  std::size_t slot = index_of(resp::slot_of_cursor(cursor));
  for (; slot < kSlotCount; ++slot, place = {}) {
    const HashIndex<Record>& index = call.db.table().index_at(static_cast<Slot>(slot));
    if (index.empty() || keyspace.hidden_slots[slot]) continue;
    if (seen >= options.count) break;
    const bool whole = place.must_finish() || (call.client.is_proxied() && index.size() <= kLargestWholeSlot);
    do {
      place.position = index.scan(place.position, visit);
    } while (place.position != 0 && (whole || seen < options.count));
    place.position = scan_to_boundary(index, place.position, Cursors::position_bits(index.size()), visit);
    if (place.position != 0) break;
  }
  reply_scan(call.reply, slot < kSlotCount ? cursors.for_keys(static_cast<Slot>(slot), place) : 0, names);
  return {};
}

Status randomkey(Call& call) {
  const Visibility visible(call.keyspace());
  const KeyTable& table = call.db.table();
  std::optional<std::string_view> name;
  for (int attempt = 0; attempt < 100 && !name && table.size() > 0; ++attempt) {
    if (const Record* record = table.random(sampler()); visible(*record)) name = record->name();
  }
  // Nearly everything has expired or is hidden: only a walk can tell whether anything is left.
  for (std::uint64_t cursor = 0; !name;) {
    cursor = table.scan(cursor, [&](const Record* record) {
      if (visible(*record)) name = record->name();
    });
    if (cursor == 0) break;
  }
  call.reply.bulk_or_null(name);
  return {};
}

Status dbsize(Call& call) {
  call.reply.integer(static_cast<std::int64_t>(call.databases().visible_keys(call.db.index())));
  return {};
}

Status flush(Call& call, int first, int last) {
  // Both modes free on another thread; the keys are gone at once either way.
  if (!call.args.accept("async")) call.args.accept("sync");
  TRY(call.args.finish());
  for (int index = first; index <= last; ++index) {
    call.keyspace().flushing(call.databases()[index]);
    call.databases().flush(index);
  }
  call.keyspace().running.changed = true;
  call.reply.ok();
  return {};
}

Status flushdb(Call& call) { return flush(call, call.db.index(), call.db.index()); }
Status flushall(Call& call) { return flush(call, 0, call.databases().count() - 1); }

Status swapdb(Call& call) {
  if (call.is_bound_by_slots()) return error("ERR SWAPDB is not allowed in cluster mode");
  const std::int64_t first = TRY(call.args.integer_in(INT32_MIN, INT32_MAX, "invalid first DB index"));
  const std::int64_t second = TRY(call.args.integer_in(INT32_MIN, INT32_MAX, "invalid second DB index"));
  if (std::min(first, second) < 0 || std::max(first, second) >= call.databases().count()) {
    return error("ERR DB index is out of range");
  }
  if (first != second) call.databases().swap(static_cast<int>(first), static_cast<int>(second));
  call.keyspace().running.changed = true;
  call.reply.ok();
  return {};
}

constexpr Acl kSweeping = Acl::kKeyspace | Acl::kDangerous;

constexpr Command kListing[] = {
    {.name = "keys",
     .arity = exactly(2),
     .flags = Flag::kReadOnly,
     .acl = kSweeping,
     .handler = keys,
     .syntax = "pattern",
     .summary = "Lists every key that matches a pattern."},
    {.name = "scan",
     .arity = at_least(2),
     .flags = Flag::kReadOnly,
     .acl = Acl::kKeyspace,
     .handler = scan,
     .syntax = "cursor [MATCH pattern] [COUNT count] [TYPE type]",
     .summary = "Lists keys a few at a time."},
    {.name = "randomkey",
     .arity = exactly(1),
     .flags = Flag::kReadOnly,
     .acl = Acl::kKeyspace,
     .handler = randomkey,
     .summary = "Names a key chosen at random."},
};

constexpr Command kWhole[] = {
    {.name = "dbsize",
     .arity = exactly(1),
     .flags = Flag::kReadOnly | Flag::kFast,
     .acl = Acl::kKeyspace,
     .handler = dbsize,
     .summary = "Counts the database's keys."},
    {.name = "flushdb",
     .arity = at_least(1),
     .flags = Flag::kWrite,
     .acl = kSweeping,
     .handler = flushdb,
     .syntax = "[ASYNC | SYNC]",
     .summary = "Deletes the database's keys."},
    {.name = "flushall",
     .arity = at_least(1),
     .flags = Flag::kWrite,
     .acl = kSweeping,
     .handler = flushall,
     .syntax = "[ASYNC | SYNC]",
     .summary = "Deletes the keys of every database."},
    {.name = "swapdb",
     .arity = exactly(3),
     .flags = Flag::kWrite | Flag::kFast,
     .acl = kSweeping,
     .handler = swapdb,
     .syntax = "index1 index2",
     .summary = "Exchanges the contents of two databases."},
};

}  // namespace

void add_database_commands(CommandTable& table) {
  table.add("generic", kListing);
  table.add("server", kWhole);
}

}  // namespace redoubt::server
