#include "server/durability/persistence/live_data.h"

#include "server/data/codecs/codec.h"
#include "server/data/keyspace/databases.h"
#include "server/engine/definitions.h"

namespace redoubt::server {

bool LiveData::holds_data() const { return databases_.total_keys() > 0 || unreadable || definitions_.hold_data(); }

Status LiveData::write_rdb(bool aof_base, const IdleAof& idle_aof, rdb::Sink sink) const {
  if (unreadable) return error("the files that could not be loaded are left as they are");
  const SaveOptions options{compress, checksum, aof_base, clock_.wall(), idle_aof};
  return save_snapshot(codecs_, databases_.tables(), {position(), definitions_.save()}, options, std::move(sink));
}

Status LiveData::write_keyless_snapshot(bool with_functions, rdb::Sink sink) const {
  if (unreadable) return *unreadable;
  StoredDefinitions kept = with_functions ? definitions_.save() : StoredDefinitions();
  std::erase_if(kept, [](const auto& kind) { return kind.first != DefinitionKind::kFunctions; });
  return save_snapshot(codecs_, {}, {std::nullopt, std::move(kept)}, {compress, checksum, false, clock_.wall()},
                       std::move(sink));
}

Status LiveData::write_aof_base(bool as_rdb, rdb::Sink sink) const {
  if (as_rdb || unreadable) return write_rdb(true, {}, std::move(sink));
  rdb::Writer out(std::move(sink));
  ByteBuffer request;
  const auto emit = [&](resp::Argv argv) {
    request.clear();
    resp::Writer(request).bulks(argv);
    out.raw(request.view());
  };
  definitions_.rebuild(emit);
  const Keyspace& tables = databases_.tables();
  for (std::size_t db = 0; db < tables.size(); ++db) {
    if (tables[db].size() > 0) emit_command(emit, {"SELECT", db});
    tables[db].for_each([&](const Record* record) { codecs_.rebuild_key(*record, emit); });
  }
  if (const auto reached = position()) out.raw(position_annotation(*reached, std::nullopt));
  return out.flush();
}

}  // namespace redoubt::server
