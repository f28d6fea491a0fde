#include "server/features/types/list/chunk.h"

#include <lzf.h>

#include <algorithm>
#include <string>

namespace redoubt::server {

ListChunk::ListChunk(Listpack pack)
    : pack_(std::move(pack)),
      count_(static_cast<std::uint32_t>(pack_.size())),
      raw_bytes_(static_cast<std::uint32_t>(pack_.byte_size())) {}

void ListChunk::compress() {
  if (compressed() || incompressible_) return;
  std::string buffer(raw_bytes_ - raw_bytes_ / 8, '\0');
  compressed_bytes_ = lzf_compress(pack_.bytes().data(), raw_bytes_, buffer.data(), buffer.size());
  incompressible_ = compressed_bytes_ == 0;
  if (incompressible_) return;
  compressed_ = std::make_unique_for_overwrite<char[]>(compressed_bytes_);
  std::copy_n(buffer.data(), compressed_bytes_, compressed_.get());
  pack_ = {};
}

void ListChunk::decompress() {
  if (!compressed()) return;
  pack_ = decompressed();
  compressed_.reset();
  compressed_bytes_ = 0;
}

Listpack ListChunk::decompressed() const {
  std::string buffer(raw_bytes_, '\0');
  REDOUBT_CHECK(lzf_decompress(compressed_.get(), compressed_bytes_, buffer.data(), raw_bytes_) == raw_bytes_);
  return Listpack::parse(buffer).take();
}

}  // namespace redoubt::server
