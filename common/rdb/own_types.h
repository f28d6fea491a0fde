// The types that only Redoubt stores. Their type bytes lie far from any that Redis or Valkey uses, so those refuse
// them. A value is a run of pieces, each a string that is not empty, and then an empty string: a tool can pass over it
// without knowing the type. The first piece starts with the type's own format version.
#pragma once

#include <string_view>

#include "common/base/function_ref.h"
#include "common/base/result.h"
#include "common/rdb/format.h"

namespace redoubt::rdb {

class Reader;
class Writer;

constexpr Type kBloomType{112};
constexpr Type kCuckooType{113};
constexpr Type kVectorSetType{114};

constexpr bool is_own(Type type) { return type >= kBloomType && type <= kVectorSetType; }
// For any type, stock or not.
std::string_view name_of(Type type);

void write_piece(Writer& out, std::string_view piece);
void end_pieces(Writer& out);
Status read_pieces(Reader& in, FunctionRef<Status(std::string_view)> on_piece);

}  // namespace redoubt::rdb
