// What the codecs of sets, hashes, lists and sorted sets share. A packed collection is saved and loaded as its bytes.
#pragma once

#include "server/data/codecs/codec.h"

namespace redoubt::server {

inline Status require_new(bool is_new, std::string_view complaint) {
  return is_new ? Status() : Error{std::string(complaint)};
}

// `Typed` names its Value, and has a Codec's four functions for that type.
template <typename Typed>
Codec typed_codec() {
  using Value = typename Typed::Value;
  return {.type_of = [](const Object& value) { return Typed::type_of(static_cast<const Value&>(value)); },
          .save = [](const Object& value, rdb::Writer& out) { Typed::save(static_cast<const Value&>(value), out); },
          .load = [](rdb::Reader& in, rdb::Type type) -> Result<std::unique_ptr<Object>> {
            std::unique_ptr<Value> value = TRY(Typed::load(in, type));
            if (value->empty()) value.reset();
            return value;
          },
          .rebuild = [](const Object& value, std::string_view key,
                        EmitCommand emit) { Typed::rebuild(static_cast<const Value&>(value), key, emit); }};
}

}  // namespace redoubt::server
