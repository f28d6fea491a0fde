// The pieces of a stored set: its format, then each element, then each element's links. With the links stored, loading
// takes no searches.
#include "server/features/types/vector_set/codec.h"

#include "common/rdb/own_types.h"
#include "common/rdb/reader.h"
#include "server/features/types/vector_set/vector_set.h"

namespace redoubt::server {
namespace {

constexpr std::uint8_t kVersion = 1;

Error damaged() { return {"ERR a stored vector is damaged"}; }

template <typename T>
void put(std::string& out, T value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void put_format(std::string& out, const VectorFormat& format) {
  put(out, kVersion);
  put(out, format.quantisation);
  put(out, format.dimensions);
  put(out, format.projected_from);
  put(out, format.links);
}

Result<VectorFormat> take_format(rdb::Reader& in) {
  if (const int version = TRY(in.byte()); version != kVersion) {
    return error("the vector set has format version {}, and this release reads {}", version, kVersion);
  }
  VectorFormat format;
  format.quantisation = TRY(in.fixed<Quantisation>());
  format.dimensions = TRY(in.fixed<std::uint32_t>());
  format.projected_from = TRY(in.fixed<std::uint32_t>());
  format.links = TRY(in.fixed<std::uint32_t>());
  TRY(format.check());
  return format;
}

void put_vector(std::string& out, const VectorSet& set, VectorId id) {
  put(out, set.length(id));
  out += set.graph().vector(id);
}

Result<StoredVector> take_vector(rdb::Reader& in, const VectorFormat& format) {
  StoredVector vector{.length = TRY(in.fixed<float>())};
  vector.bytes = TRY(in.raw(format.shape().stored_bytes()));
  TRY(format.check(vector));
  return vector;
}

void save(const Object& object, rdb::Writer& out) {
  const auto& set = static_cast<const VectorSet&>(object);
  std::string piece;
  const auto end_piece = [&] {
    rdb::write_piece(out, piece);
    piece.clear();
  };
  put_format(piece, set.format());
  put(piece, static_cast<std::uint32_t>(set.size()));
  end_piece();
  for (VectorId id = 0; id < set.size(); ++id) {
    put_vector(piece, set, id);
    put(piece, static_cast<std::uint8_t>(set.graph().levels_of(id)));
    put(piece, std::uint64_t{set.name(id).size()});
    piece.append(set.name(id)).append(set.attributes(id));
    end_piece();
  }
  for (VectorId id = 0; id < set.size(); ++id) {
    for (std::size_t level = 0; level < set.graph().levels_of(id); ++level) {
      put(piece, static_cast<std::uint16_t>(set.graph().links(id, level).size()));
      for (const VectorId to : set.graph().links(id, level)) put(piece, to);
    }
    end_piece();
  }
  rdb::end_pieces(out);
}

Status load_element(rdb::Reader& in, VectorSet& set) {
  const StoredVector vector = TRY(take_vector(in, set.format()));
  const std::size_t levels = TRY(in.byte());
  const std::string name(TRY(in.raw(TRY(in.fixed<std::uint64_t>()))));
  if (levels == 0 || levels > VectorGraph::kMostLevels || set.find(name)) return damaged();
  set.set_attributes(set.add_unlinked(name, vector, levels), in.unread());
  return {};
}

Status load_links(rdb::Reader& in, VectorSet& set, VectorId id) {
  if (id >= set.size()) return damaged();
  for (std::size_t level = 0; level < set.graph().levels_of(id); ++level) {
    for (std::size_t left = TRY(in.fixed<std::uint16_t>()); left > 0; --left) {
      if (!set.restore_link(id, level, TRY(in.fixed<VectorId>()))) return damaged();
    }
  }
  return {};
}

Result<std::unique_ptr<Object>> load(rdb::Reader& source, rdb::Type) {
  std::unique_ptr<VectorSet> set;
  std::uint32_t size = 0;
  VectorId linked = 0;
  TRY(rdb::read_pieces(source, [&](std::string_view piece) -> Status {
    rdb::Reader in(piece);
    if (set) return set->size() < size ? load_element(in, *set) : load_links(in, *set, linked++);
    set = std::make_unique<VectorSet>(TRY(take_format(in)));
    size = TRY(in.fixed<std::uint32_t>());
    return {};
  }));
  if (size == 0 || linked != size) return damaged();
  return set;
}

void rebuild(const Object& object, std::string_view key, EmitCommand emit) {
  const auto& set = static_cast<const VectorSet&>(object);
  for (VectorId id = 0; id < set.size(); ++id) {
    std::string blob;
    put_format(blob, set.format());
    put_vector(blob, set, id);
    emit_command(emit, {"VADD", key, "STORED", blob, set.name(id), "SETATTR", set.attributes(id)});
  }
}

}  // namespace

Codec vector_set_codec() {
  return {.type_of = [](const Object&) { return rdb::kVectorSetType; }, .save = save, .load = load, .rebuild = rebuild};
}

Result<FormattedVector> read_stored_vector(std::string_view blob) {
  rdb::Reader in(blob);
  Result<VectorFormat> format = take_format(in);
  if (!format) return damaged();
  Result<StoredVector> vector = take_vector(in, *format);
  if (!vector || !in.unread().empty()) return damaged();
  return FormattedVector{*format, vector.take()};
}

}  // namespace redoubt::server
