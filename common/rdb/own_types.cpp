#include "common/rdb/own_types.h"

#include "common/rdb/reader.h"
#include "common/rdb/writer.h"

namespace redoubt::rdb {

std::string_view name_of(Type type) {
  if (type == kBloomType) return "bloom";
  if (type == kCuckooType) return "cuckoo";
  return type == kVectorSetType ? "vectorset" : name_of(kind_of(type));
}

void write_piece(Writer& out, std::string_view piece) {
  REDOUBT_CHECK(!piece.empty());
  out.string(piece);
}

void end_pieces(Writer& out) { out.string(""); }

Status read_pieces(Reader& in, FunctionRef<Status(std::string_view)> on_piece) {
  for (;;) {
    const std::string_view piece = TRY(in.string());
    if (piece.empty()) return {};
    TRY(on_piece(piece));
  }
}

}  // namespace redoubt::rdb
