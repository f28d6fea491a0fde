#include "server/durability/persistence/snapshot.h"

#include <array>

#include "common/base/prefetch.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/rdb/file.h"
#include "server/data/codecs/codec.h"

namespace redoubt::server {
namespace {

constexpr std::string_view kSupersededAof = "redoubt-superseded-aof";
constexpr std::string_view kUnloadedAof = "redoubt-unloaded-aof";

void save_record(const Codecs& codecs, const Record& record, rdb::Writer& out) {
  if (const Expiry expiry = record.expiry()) {
    out.opcode(rdb::Opcode::kExpiryMillis);
    out.millis(count_of(*expiry));
  }
  out.type(codecs.rdb_type_of(record));
  out.string(record.name());
  codecs.save_value(record, out);
}

// Records lie all over the heap. Each waits its turn in a ring while it is fetched into the cache.
void save_table(const Codecs& codecs, const KeyTable& table, rdb::Writer& out) {
  std::array<const Record*, 32> ring{};
  std::size_t turn = 0;
  const auto rotate = [&](const Record* record) {
    prefetch_memory(record);
    if (record != nullptr) prefetch_memory(reinterpret_cast<const char*>(record) + 47);
    const Record* due = std::exchange(ring[turn++ % ring.size()], record);
    if (due != nullptr && !out.failed()) save_record(codecs, *due, out);
  };
  table.for_each(rotate);
  for (std::size_t i = 0; i < ring.size(); ++i) rotate(nullptr);
}

void read_position_field(std::string_view name, std::string_view value, StoredPosition& position) {
  const auto number = static_cast<std::uint64_t>(std::max<std::int64_t>(parse_integer(value).value_or(0), 0));
  if (name == "repl-id") position.replication_id = value;
  if (name == "repl-offset") position.offset = number;
  if (name == "repl-stream-db") position.db = number;
  if (name == "redoubt-epoch") position.epoch = number;
  if (name == "redoubt-group") position.group.text = value;
}

// Stops at the first key or function, since the fields come before those.
struct HeaderReader final : rdb::FileVisitor {
  Status on_key(const rdb::KeyHeader&, rdb::Reader&) override { return stop(); }
  Status on_function(std::string_view) override { return stop(); }
  void on_aux(std::string_view name, std::string_view value) override {
    read_position_field(name, value, header.position);
    if (name == kSupersededAof || name == kUnloadedAof) header.idle_aof = {std::string(value), name == kSupersededAof};
  }
  Status stop() {
    stopped = true;
    return Error{};
  }

  SnapshotHeader header;
  bool stopped = false;
};

class SnapshotLoader final : public rdb::FileVisitor {
 public:
  SnapshotLoader(const Codecs& codecs, std::size_t databases, ForeignKeys foreign, const DivertKey& divert)
      : codecs_(codecs), foreign_(foreign), divert_(divert) {
    snapshot_.keyspace.resize(databases);
  }

  Status on_key(const rdb::KeyHeader& header, rdb::Reader& in) override {
    if (header.db >= snapshot_.keyspace.size()) {
      return error("it is in database {}, but `databases` is {}", header.db, snapshot_.keyspace.size());
    }
    if (divert_ && TRY(divert_(header, in))) return {};
    KeyTable& table = snapshot_.keyspace[header.db];
    const Key key(header.name);
    if (table.find(key) != nullptr) return Error{"it appears twice"};
    if (header.type == rdb::Type::kString) {
      table.put_string(key, nullptr, TRY(in.string()), header.expiry);
    } else if (std::unique_ptr<Object> object = TRY(codecs_.load_object(in, header.type))) {
      table.put_object(key, nullptr, std::move(object), header.expiry);
    }
    return {};
  }

  Status on_function(std::string_view code) override {
    snapshot_.extras.definitions[std::string(DefinitionKind::kFunctions)].emplace_back(code);
    return {};
  }

  void on_aux(std::string_view name, std::string_view value) override {
    if (name != DefinitionKind::kFunctions) snapshot_.extras.definitions[std::string(name)].emplace_back(value);
    read_position_field(name, value, position_);
  }

  void on_module_state(std::string_view module) override { snapshot_.skipped_modules.emplace_back(module); }

  bool passes_foreign_keys() const override { return foreign_ == ForeignKeys::kPass; }

  Snapshot take() {
    if (is_plausible(position_, snapshot_.keyspace.size())) snapshot_.extras.position = position_;
    return std::move(snapshot_);
  }

 private:
  const Codecs& codecs_;
  const ForeignKeys foreign_;
  const DivertKey& divert_;
  Snapshot snapshot_;
  StoredPosition position_;
};

}  // namespace

Status save_snapshot(const Codecs& codecs, const Keyspace& keyspace, const SnapshotExtras& extras,
                     const SaveOptions& options, rdb::Sink sink) {
  rdb::Writer out(std::move(sink), options.compress);
  rdb::write_header(out);
  rdb::write_aux(out, "redis-ver", kRedisVersion);
  rdb::write_aux(out, "redoubt-ver", version());
  rdb::write_aux(out, "redis-bits", "64");
  rdb::write_aux(out, "ctime", IntegerText(count_of(options.made_at) / 1000));
  rdb::write_aux(out, "aof-base", options.aof_base ? "1" : "0");
  if (const auto& position = extras.position) {
    rdb::write_aux(out, "repl-stream-db", std::to_string(position->db));
    rdb::write_aux(out, "repl-id", position->replication_id);
    rdb::write_aux(out, "repl-offset", std::to_string(position->offset));
    rdb::write_aux(out, "redoubt-epoch", std::to_string(position->epoch));
    if (!position->group.empty()) rdb::write_aux(out, "redoubt-group", position->group.text);
  }
  if (const IdleAof& idle = options.idle_aof; !idle.fingerprint.empty()) {
    rdb::write_aux(out, idle.superseded ? kSupersededAof : kUnloadedAof, idle.fingerprint);
  }
  for (const auto& [field, texts] : extras.definitions) {
    if (field == DefinitionKind::kFunctions) continue;
    for (const std::string& text : texts) rdb::write_aux(out, field, text);
  }
  if (const auto found = extras.definitions.find(DefinitionKind::kFunctions); found != extras.definitions.end()) {
    for (const std::string& code : found->second) rdb::write_function(out, code);
  }
  for (std::size_t db = 0; db < keyspace.size(); ++db) {
    if (keyspace[db].size() == 0) continue;
    rdb::write_database(out, db, keyspace[db].size(), keyspace[db].volatile_size());
    save_table(codecs, keyspace[db], out);
  }
  return rdb::write_end(out, options.checksum);
}

Result<SnapshotHeader> peek_snapshot(rdb::Reader& in) {
  HeaderReader reader;
  if (const Result<int> read = rdb::read_file(in, reader); !read && !reader.stopped) return read.error();
  return reader.header;
}

Result<Snapshot> load_snapshot(const Codecs& codecs, rdb::Reader& in, std::size_t databases, ForeignKeys foreign,
                               const DivertKey& divert) {
  SnapshotLoader loader(codecs, databases, foreign, divert);
  TRY(rdb::read_file(in, loader));
  return loader.take();
}

}  // namespace redoubt::server
