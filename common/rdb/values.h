// Decodes every stock encoding of the collections, so that a type's codec sees only members.
// Lengths, shapes, scores and times are checked here. Duplicates, order and emptiness are the caller's to check.
// What a callback is given lasts for that call; its failure stops the read.
#pragma once

#include <optional>

#include "common/base/function_ref.h"
#include "common/base/result.h"
#include "common/base/time.h"
#include "common/packed/listpack.h"
#include "common/rdb/format.h"
#include "common/rdb/reader.h"

namespace redoubt::rdb {

using OnElement = FunctionRef<Status(Element)>;
using OnNode = FunctionRef<Status(Listpack)>;
using OnScored = FunctionRef<Status(Element member, double score)>;
using OnField = FunctionRef<Status(Element field, Element value, std::optional<UnixMillis> expiry)>;

// A string that holds a listpack. With it a codec can adopt a small value whole, in place of the calls below.
Result<Listpack> read_listpack(Reader& in);

// A list arrives in order, as any mix of single elements and nodes of them. No node is empty.
Status read_list(Reader& in, Type type, OnElement on_element, OnNode on_node);
Status read_set(Reader& in, Type type, OnElement on_member);
Status read_zset(Reader& in, Type type, OnScored on_member);
Status read_hash(Reader& in, Type type, OnField on_field);

// Reads past a value of any supported type, checking its encoding.
Status skip_value(Reader& in, Type type);

}  // namespace redoubt::rdb
