// The parts of commands, and the codec, that are the same for both filters.
#pragma once

#include <memory>

#include "server/data/codecs/codec.h"
#include "server/engine/call.h"
#include "server/features/types/filter/filter.h"

namespace redoubt::server::filter {

struct Kind {
  ValueType type;
  std::string_view load_command;
  Result<std::unique_ptr<Filter>> (*from_fields)(const Fields&);
};

Codec make_codec(const Kind& kind);
Status scan_dump(Call& call, const Kind& kind);
Status load_chunk(Call& call, const Kind& kind);

Error not_found();
Error no_memory();
Error still_loading();

// The size of the largest layer that this command may allocate. The MemoryGuard must be its owner.
std::uint64_t room_for_layer(const Call& call);

// Null if the key is absent.
template <typename T>
Result<T*> find_complete(Call& call, const Key& key) {
  T* found = TRY(call.db.object<T>(key));
  if (found != nullptr && !found->complete()) return still_loading();
  return found;
}

template <typename T>
Result<T*> create(Call& call, const Key& key, const typename T::Shape& shape) {
  auto made = std::make_unique<T>(shape);
  const Added first = made->grow(room_for_layer(call));
  if (first == Added::kFull) return error("ERR the filter would be larger than {} bytes", kMostLayerBytes);
  if (first == Added::kNoMemory) return no_memory();
  return static_cast<T*>(call.db.put_object(key, std::move(made))->object());
}

void report_change(Call& call, const Key& key);

template <typename T>
Status reserve(Call& call, const Key& key, const typename T::Shape& shape) {
  if (TRY(call.db.object<T>(key)) != nullptr) return error("ERR item exists");
  TRY(create<T>(call, key, shape));
  report_change(call, key);
  call.reply.ok();
  return {};
}

template <typename T>
Status exists(Call& call) {
  const T* found = TRY(find_complete<T>(call, call.args.key()));
  for (const std::string_view item : call.args.rest()) call.reply.boolean(found != nullptr && found->contains(item));
  return {};
}

template <typename T>
Status exists_many(Call& call) {
  call.reply.array(call.argv.size() - 2);
  return exists<T>(call);
}

// Offers each remaining argument to `add`. Only those that went in are replicated, since a replica has other limits
// on memory, and might take an item that was refused here.
void add_each(Call& call, const Key& key, FunctionRef<Added(std::string_view item)> add);

constexpr Flag kReads = Flag::kReadOnly | Flag::kFast;
constexpr Flag kGrows = Flag::kWrite | Flag::kDenyOom;

template <Acl kCategory>
constexpr Command command(std::string_view name, int arity, Flag flags, Status (*handler)(Call&),
                          std::string_view syntax, std::string_view summary) {
  return {.name = name,
          .arity = arity,
          .flags = flags,
          .keys = kOneKey,
          .access = has_any(flags, Flag::kWrite) ? "b" : "r",
          .acl = kCategory,
          .handler = handler,
          .syntax = syntax,
          .summary = summary};
}

}  // namespace redoubt::server::filter
