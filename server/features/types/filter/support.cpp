#include "server/features/types/filter/support.h"

#include "common/rdb/own_types.h"
#include "server/features/memory/memory_guard.h"

namespace redoubt::server::filter {
namespace {

void for_each_chunk(const Object& object, FunctionRef<void(const Filter::Chunk&)> visit) {
  const auto& filter = static_cast<const Filter&>(object);
  for (Filter::Chunk chunk = filter.chunk_after(0); chunk.cursor != 0; chunk = filter.chunk_after(chunk.cursor)) {
    visit(chunk);
  }
}

Result<std::unique_ptr<Filter>> from_header(const Kind& kind, std::string_view chunk) {
  return kind.from_fields(TRY(Filter::read_header(kind.type, chunk)));
}

Result<std::unique_ptr<Object>> read_filter(const Kind& kind, rdb::Reader& in) {
  std::unique_ptr<Filter> filter;
  TRY(rdb::read_pieces(in, [&](std::string_view chunk) -> Status {
    if (filter) return filter->load_chunk(chunk);
    filter = TRY(from_header(kind, chunk));
    return {};
  }));
  if (!filter) return damaged_chunk("the header is missing");
  return std::unique_ptr<Object>(std::move(filter));
}

Result<Filter*> find_filter(Call& call, const Key& key, const Kind& kind) {
  const Record* record = TRY(call.db.find(key, kind.type));
  return record == nullptr ? nullptr : static_cast<Filter*>(record->object());
}

Status apply_chunk(Db& db, const Key& key, Filter* found, const Kind& kind, std::uint64_t cursor,
                   std::string_view chunk) {
  if (TRY(Filter::cursor_of(chunk)) != cursor) return damaged_chunk("it belongs to another iterator");
  if (cursor != 1) return found->load_chunk(chunk);
  db.put_object(key, TRY(from_header(kind, chunk)));
  return {};
}

}  // namespace

Error not_found() { return error("ERR not found"); }
Error no_memory() { return error("OOM not enough memory for the filter"); }
Error still_loading() { return error("ERR the filter is incomplete: load its remaining chunks first"); }

Codec make_codec(const Kind& kind) {
  const rdb::Type stored = kind.type == ValueType::kBloom ? rdb::kBloomType : rdb::kCuckooType;
  const auto save = [](const Object& object, rdb::Writer& out) {
    for_each_chunk(object, [&](const Filter::Chunk& chunk) { rdb::write_piece(out, chunk.bytes); });
    rdb::end_pieces(out);
  };
  const auto rebuild = [kind](const Object& object, std::string_view key, EmitCommand emit) {
    for_each_chunk(object, [&](const Filter::Chunk& chunk) {
      emit_command(emit, {kind.load_command, key, chunk.cursor, chunk.bytes});
    });
  };
  return {.type_of = [stored](const Object&) { return stored; },
          .save = save,
          .load = [kind](rdb::Reader& in, rdb::Type) { return read_filter(kind, in); },
          .rebuild = rebuild};
}

Status scan_dump(Call& call, const Kind& kind) {
  const Filter* found = TRY(find_filter(call, call.args.key(), kind));
  const auto cursor = static_cast<std::uint64_t>(TRY(call.args.count("invalid iterator")));
  if (found == nullptr) return not_found();
  if (!found->complete()) return still_loading();
  const Filter::Chunk chunk = found->chunk_after(cursor);
  call.reply.array(2);
  call.reply.integer(static_cast<std::int64_t>(chunk.cursor));
  chunk.cursor == 0 && kind.type == ValueType::kCuckoo ? call.reply.null() : call.reply.bulk(chunk.bytes);
  return {};
}

Status load_chunk(Call& call, const Kind& kind) {
  const Key key = call.args.key();
  Filter* found = TRY(find_filter(call, key, kind));
  const auto cursor = static_cast<std::uint64_t>(TRY(call.args.integer_in(1, INT64_MAX, "invalid iterator")));
  if (found == nullptr && cursor != 1) return not_found();
  if (const Status applied = apply_chunk(call.db, key, found, kind, cursor, call.args.next()); !applied) {
    return error("ERR {}", applied.error().message);
  }
  report_change(call, key);
  call.reply.ok();
  return {};
}

std::uint64_t room_for_layer(const Call& call) {
  return call.is_replayed() ? UINT64_MAX : call.owner<MemoryGuard>().room_for_value();
}

void report_change(Call& call, const Key& key) { call.db.changed(key, Event::kModule, call.command.name); }

void add_each(Call& call, const Key& key, FunctionRef<Added(std::string_view item)> add) {
  const Argv head = call.argv.first(call.args.position());
  std::vector<std::string_view> effect(head.begin(), head.end());
  for (const std::string_view item : call.args.rest()) {
    if (add(item) == Added::kYes) effect.push_back(item);
  }
  if (effect.size() == head.size()) return;
  report_change(call, key);
  call.replicate(effect);
}

}  // namespace redoubt::server::filter
