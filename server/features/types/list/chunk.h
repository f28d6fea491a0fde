#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "common/packed/listpack.h"

namespace redoubt::server {

// A run of a long list's elements: a listpack, which may be kept compressed while it is far from both ends.
class ListChunk {
 public:
  explicit ListChunk(Listpack pack);

  std::size_t size() const { return count_; }
  std::size_t byte_size() const { return raw_bytes_; }  // Uncompressed.
  std::size_t allocated_bytes() const { return pack_.allocated_bytes() + compressed_bytes_; }
  bool compressed() const { return compressed_ != nullptr; }

  // The elements, unpacked into `scratch` if need be.
  const Listpack& read(Listpack& scratch) const { return compressed() ? (scratch = decompressed()) : pack_; }

  // Leaves the chunk uncompressed.
  template <typename Change>
  void edit(Change change) {
    if (compressed()) decompress();
    change(pack_);
    count_ = static_cast<std::uint32_t>(pack_.size());
    raw_bytes_ = static_cast<std::uint32_t>(pack_.byte_size());
    incompressible_ = false;
  }

  void compress();  // Does nothing if that would save too little.
  void decompress();

 private:
  Listpack decompressed() const;

  Listpack pack_;
  std::unique_ptr<char[]> compressed_;
  std::uint32_t count_;
  std::uint32_t raw_bytes_;
  std::uint32_t compressed_bytes_ = 0;
  bool incompressible_ = false;
};

}  // namespace redoubt::server
