#include "server/features/types/hyperloglog/hyperloglog_commands.h"

#include <cmath>

#include "common/config/settings.h"
#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/registry.h"
#include "server/features/types/hyperloglog/hyperloglog.h"

namespace redoubt::server {
namespace {

namespace hll = hyperloglog;

Error corrupt() { return error("INVALIDOBJ Corrupted HLL object detected"); }

Result<Record*> find_sketch(Db& db, const Key& key) {
  Record* const record = TRY(db.find(key, ValueType::kString));
  if (record && !hll::is_valid(record->string()))
    return error("WRONGTYPE Key is not a valid HyperLogLog string value.");
  return record;
}

// Replicated commands always mean the default limit, so that a replica's own setting cannot change the bytes.
std::size_t sparse_limit(Call& call) {
  const bool replayed = call.client.origin == Origin::kStream;
  return replayed ? HyperLogLogs::kDefaultSparseBytes : call.owner<HyperLogLogs>().sparse_max_bytes;
}

// For a sketch that the limit may have shaped.
void store(Call& call, const Key& key, Record* record, std::string_view sketch) {
  call.db.update_string(key, record, sketch);
  if (sparse_limit(call) != HyperLogLogs::kDefaultSparseBytes) call.replicate({"SET", key.name, sketch, "KEEPTTL"});
}

Status pfadd(Call& call) {
  const Key key = call.args.key();
  Record* const record = TRY(find_sketch(call.db, key));
  bool changed = record == nullptr;
  if (record && hll::is_dense(record->string())) {
    const std::span<char> sketch = call.db.edit_string(key, record, hll::kDenseSize);
    for (const std::string_view element : call.args.rest()) {
      changed |= hll::raise_dense(sketch, hll::observe(element)) == hll::Update::kRaised;
    }
  } else {
    // On a copy, so that a corrupt sketch is left as it was.
    std::string sketch = record ? std::string(record->string()) : hll::make_empty();
    const std::size_t limit = sparse_limit(call);
    for (const std::string_view element : call.args.rest()) {
      const hll::Update update = hll::raise(sketch, hll::observe(element), limit);
      if (update == hll::Update::kCorrupt) return corrupt();
      changed |= update == hll::Update::kRaised;
    }
    hll::forget_count(sketch);
    if (changed) store(call, key, record, sketch);
  }
  if (changed) call.db.changed(key, Event::kString, "pfadd");
  call.reply.integer(changed);
  return {};
}

struct Union {
  hll::Registers registers{};
  bool any_dense = false;

  Status add(Db& db, Argv keys) {
    for (const std::string_view name : keys) {
      const Record* const record = TRY(find_sketch(db, Key(name)));
      if (record == nullptr) continue;
      any_dense |= hll::is_dense(record->string());
      if (!hll::merge_into(registers, record->string())) return corrupt();
    }
    return {};
  }
};

Result<std::uint64_t> count_one(Call& call, const Key& key) {
  Record* const record = TRY(find_sketch(call.db, key));
  if (record == nullptr) return 0;
  if (const auto cached = hll::cached_count(record->string())) return *cached;
  const auto count = hll::estimate(record->string());
  if (!count) return corrupt();
  // The cached count is part of the value, so storing it is a write: not for a replica to make by itself.
  if (call.db.lapsed(key.slot) != Db::Lapsed::kHidden) {
    hll::cache_count(call.db.edit_string(key, record, record->string().size()), *count);
    call.db.modified(key);
  }
  return *count;
}

Status pfcount(Call& call) {
  if (call.args.remaining() == 1) {
    call.reply.integer(static_cast<std::int64_t>(TRY(count_one(call, call.args.key()))));
    return {};
  }
  Union all;
  TRY(all.add(call.db, call.args.rest()));
  call.reply.integer(static_cast<std::int64_t>(hll::estimate(all.registers)));
  return {};
}

Status pfmerge(Call& call) {
  Union all;
  TRY(all.add(call.db, call.argv.subspan(1)));
  const Key key = call.args.key();
  Record* const record = call.db.find(key);
  std::string sketch = record ? std::string(record->string()) : hll::make_empty();
  const std::size_t limit = sparse_limit(call);
  if (all.any_dense) {
    hll::store_dense(sketch, all.registers);
  } else {
    for (std::uint16_t index = 0; index < hll::kRegisters; ++index) {
      if (all.registers[index] > 0) hll::raise(sketch, {index, all.registers[index]}, limit);
    }
  }
  hll::forget_count(sketch);
  store(call, key, record, sketch);
  call.db.changed(key, Event::kString, "pfadd");
  call.reply.ok();
  return {};
}

Status pfdebug(Call& call) {
  const std::string action = to_lower(call.args.next());
  const Key key = call.args.key();
  Record* const record = TRY(find_sketch(call.db, key));
  if (record == nullptr) return error("ERR The specified key does not exist");
  const bool was_dense = hll::is_dense(record->string());
  if (action == "encoding") return call.reply.simple(was_dense ? "dense" : "sparse"), Status();
  if (action == "decode") {
    if (was_dense) return error("ERR HLL encoding is not sparse");
    return call.reply.bulk(hll::describe_runs(record->string())), Status();
  }
  if (action != "getreg" && action != "todense") return error("ERR Unknown PFDEBUG subcommand '{}'", call.argv[1]);

  hll::Registers registers{};
  if (!hll::merge_into(registers, record->string())) return corrupt();
  if (!was_dense) {
    std::string sketch(record->string());
    hll::store_dense(sketch, registers);
    call.db.update_string(key, record, sketch);
    call.db.modified(key);
  }
  if (action == "todense") return call.reply.integer(!was_dense), Status();
  call.reply.array(registers.size());
  for (const std::uint8_t rank : registers) call.reply.integer(rank);
  return {};
}

// Counts up to a million in both forms, which must agree with each other and stay within six standard errors.
Status pfselftest(Call& call) {
  std::string sparse = hll::make_empty();
  std::string dense = sparse;
  hll::store_dense(dense, {});
  for (std::int64_t added = 1, checkpoint = 1; added <= 1'000'000; ++added) {
    const hll::Observation seen = hll::observe(IntegerText(added));
    hll::raise(sparse, seen, sparse_limit(call));
    hll::raise_dense(dense, seen);
    if (added < checkpoint) continue;
    checkpoint *= 10;
    const auto count = hll::estimate(dense);
    if (count != hll::estimate(sparse)) return error("TESTFAILED dense/sparse disagree");
    const double allowed = std::ceil(6 * 1.04 / std::sqrt(hll::kRegisters) * static_cast<double>(added));
    if (std::fabs(static_cast<double>(*count) - static_cast<double>(added)) > allowed) {
      return error("TESTFAILED Too big error. card:{} estimate:{}", added, *count);
    }
  }
  call.reply.ok();
  return {};
}

constexpr Flag kGrows = Flag::kWrite | Flag::kDenyOom;

constexpr Command kCommands[] = {
    {.name = "pfadd",
     .arity = at_least(2),
     .flags = kGrows | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kHyperLogLog,
     .handler = pfadd,
     .syntax = "key [element ...]",
     .summary = "Counts elements in a HyperLogLog."},
    {.name = "pfcount",
     .arity = at_least(2),
     .flags = Flag::kReadOnly | Flag::kMayReplicate,
     .keys = kAllKeys,
     .acl = Acl::kHyperLogLog,
     .handler = pfcount,
     .syntax = "key [key ...]",
     .summary = "Estimates how many distinct elements these HyperLogLogs have seen together."},
    {.name = "pfdebug",
     .arity = exactly(3),
     .flags = kGrows | Flag::kAdmin,
     .keys = {2, 2, 1},
     .access = "r",
     .acl = Acl::kHyperLogLog,
     .handler = pfdebug,
     .syntax = "<GETREG | DECODE | ENCODING | TODENSE> key",
     .summary = "Shows or changes how a HyperLogLog is stored."},
    {.name = "pfmerge",
     .arity = at_least(2),
     .flags = kGrows,
     .keys = kAllKeys,
     .access = "br",
     .acl = Acl::kHyperLogLog,
     .handler = pfmerge,
     .syntax = "destkey [sourcekey ...]",
     .summary = "Adds HyperLogLogs to another."},
    {.name = "pfselftest",
     .arity = exactly(1),
     .flags = Flag::kAdmin,
     .acl = Acl::kHyperLogLog,
     .handler = pfselftest,
     .summary = "Checks the accuracy of the HyperLogLog code on this machine."},
};

}  // namespace

HyperLogLogs::HyperLogLogs(Registry& registry) {
  registry.commands.add("hyperloglog", kCommands, this);
  registry.settings.add({.name = "hll-sparse-max-bytes",
                         .value = config::bytes(sparse_max_bytes, 0, INT64_MAX),
                         .help = "A HyperLogLog that outgrows this takes the dense form of 12 KB."});
}

}  // namespace redoubt::server
