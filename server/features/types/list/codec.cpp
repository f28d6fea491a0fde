#include "server/features/types/list/codec.h"

#include "common/rdb/values.h"
#include "common/rdb/writer.h"
#include "server/features/types/collection/typed_codec.h"
#include "server/features/types/list/list.h"

namespace redoubt::server {
namespace {

using rdb::Type;

struct ListCodec {
  using Value = List;

  static Type type_of(const List&) { return Type::kListQuicklist2; }

  static void save(const List& list, rdb::Writer& out) {
    out.length(list.chunk_count());
    list.for_each_chunk([&](const Listpack& chunk) {
      // Redis keeps an outsize element bare, in a node of its own.
      const bool bare = chunk.size() == 1 && chunk.byte_size() > 8192 && !(*chunk.begin()).is_integer();
      out.length(bare ? rdb::kPlainNode : rdb::kPackedNode);
      out.string(bare ? (*chunk.begin()).bytes() : chunk.bytes());
    });
  }

  static Result<std::unique_ptr<List>> load(rdb::Reader& in, Type type) {
    auto list = std::make_unique<List>();
    const auto add_element = [&](Element element) {
      list->push(Direction::kBackward, element);
      return Status();
    };
    const auto add_chunk = [&](Listpack chunk) {
      list->append(std::move(chunk));
      return Status();
    };
    TRY(rdb::read_list(in, type, add_element, add_chunk));
    return list;
  }

  static void rebuild(const List& list, std::string_view key, EmitCommand emit) {
    CommandBatch batch(emit, {"RPUSH", key});
    list.for_each_chunk([&](const Listpack& chunk) {
      for (const Element element : chunk) batch.add({element});
    });
  }
};

}  // namespace

Codec list_codec() { return typed_codec<ListCodec>(); }

}  // namespace redoubt::server
