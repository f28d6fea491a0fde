// What Bloom and cuckoo filters share: layers of bytes, and the checksummed chunks in which they travel.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "server/data/codecs/own_object.h"

namespace redoubt::server::filter {

constexpr std::uint64_t kMostLayerBytes = std::uint64_t{2} << 30;
constexpr std::size_t kChunkBytes = std::size_t{256} * 1024;
constexpr std::int64_t kMostCapacity = std::int64_t{1} << 30;
constexpr std::int64_t kMostExpansion = 32768;

// An endless series of numbers that depends on the item alone, so every node sets the same bits.
// It is part of the stored format.
class ItemHash {
 public:
  explicit ItemHash(std::string_view item);
  std::uint64_t next();

 private:
  std::uint64_t state_;
  std::uint64_t step_;
};

std::uint64_t scramble(std::uint64_t value);

// After the last two, the filter is as it was.
enum class Added : std::uint8_t { kYes, kAlready, kFull, kNoMemory };

// A type's own settings and counters.
using Fields = std::array<std::uint64_t, 7>;

class Filter : public OwnObject {
 public:
  std::string_view encoding() const override { return "raw"; }
  std::size_t memory_usage(std::size_t samples) const override;
  std::size_t free_effort() const override { return layers_.size() + size_ / kChunkBytes; }

  std::size_t layer_count() const { return layers_.size(); }

  // A dump is the header, at cursor 1, and then chunks. A chunk's cursor is one more than the bytes up to its end.
  struct Chunk {
    std::uint64_t cursor = 0;  // 0 after the last.
    std::string bytes;
  };
  Chunk chunk_after(std::uint64_t cursor) const;
  static Result<Fields> read_header(ValueType type, std::string_view chunk);
  // Chunks must come in order. One that has been loaded already is ignored, so a retry is harmless.
  Status load_chunk(std::string_view chunk);
  static Result<std::uint64_t> cursor_of(std::string_view chunk);
  // Until its last chunk has come, a filter can only be dumped or loaded.
  bool complete() const { return loaded_ == size_; }
  std::uint64_t size() const { return size_; }

 protected:
  struct Layer {
    std::uint64_t size;
    std::vector<std::uint8_t> bytes;
  };

  virtual Fields fields() const = 0;
  // `room` is the most that may be allocated.
  Added add_layer(std::uint64_t size, std::uint64_t room);
  void expect_layer(std::uint64_t size);  // Takes memory only as its chunks arrive.

  std::vector<Layer> layers_;

 private:
  std::uint64_t size_ = 0;
  std::uint64_t loaded_ = 0;
};

Error damaged_chunk(std::string_view why);

}  // namespace redoubt::server::filter
