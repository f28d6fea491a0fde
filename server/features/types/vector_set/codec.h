// The stored forms of a vector set.
#pragma once

#include "server/data/codecs/codec.h"
#include "server/features/types/vector_set/vector_format.h"

namespace redoubt::server {

Codec vector_set_codec();

// What `VADD key STORED blob element` carries: a vector exactly as it is held, so that a rebuilt set equals its source.
struct FormattedVector {
  VectorFormat format;
  StoredVector vector;
};
Result<FormattedVector> read_stored_vector(std::string_view blob);

}  // namespace redoubt::server
