#include "server/features/types/filter/filter.h"

#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <new>

namespace redoubt::server::filter {
namespace {

// A chunk is the format version, the cursor, the contents, and a checksum of all those.
// The header's contents are a letter for the type, and its fields. Numbers are little-endian.
constexpr char kFormatVersion = 1;
constexpr std::size_t kWord = sizeof(std::uint64_t);
constexpr std::size_t kFrameBytes = 1 + 2 * kWord;

template <typename T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::uint64_t word_at(std::string_view bytes, std::size_t at) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data() + at, kWord);
  return word;
}

char letter_of(ValueType type) { return type == ValueType::kBloom ? 'B' : 'C'; }

Filter::Chunk seal(std::uint64_t cursor, std::string_view contents) {
  std::string bytes(1, kFormatVersion);
  bytes.reserve(kFrameBytes + contents.size());
  bytes.append(bytes_of(cursor)).append(contents);
  const std::uint64_t checksum = XXH3_64bits(bytes.data(), bytes.size());
  bytes.append(bytes_of(checksum));
  return {cursor, std::move(bytes)};
}

Result<std::string_view> contents_of(std::string_view chunk) {
  if (chunk.size() <= kFrameBytes) return damaged_chunk("it is too short");
  const std::size_t summed = chunk.size() - kWord;
  if (word_at(chunk, summed) != XXH3_64bits(chunk.data(), summed)) {
    return damaged_chunk("it is damaged, or was not dumped by Redoubt");
  }
  if (chunk.front() != kFormatVersion) return damaged_chunk("its format is of a later release");
  return chunk.substr(1 + kWord, chunk.size() - kFrameBytes);
}

}  // namespace

Error damaged_chunk(std::string_view why) { return error("received bad data: {}", why); }

// SplitMix64's finalizer.
std::uint64_t scramble(std::uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

ItemHash::ItemHash(std::string_view item) {
  const XXH128_hash_t hash = XXH3_128bits(item.data(), item.size());
  state_ = hash.low64;
  step_ = hash.high64 | 1;
}

std::uint64_t ItemHash::next() { return scramble(state_ += step_); }

std::size_t Filter::memory_usage(std::size_t /*samples*/) const {
  std::size_t total = sizeof(Filter) + sizeof(Fields) + layers_.capacity() * sizeof(Layer);
  for (const Layer& layer : layers_) total += layer.bytes.capacity();
  return total;
}

Added Filter::add_layer(std::uint64_t size, std::uint64_t room) {
  if (size > kMostLayerBytes) return Added::kFull;
  if (size > room) return Added::kNoMemory;
  try {
    layers_.push_back({size, std::vector<std::uint8_t>(size)});
  } catch (const std::bad_alloc&) {
    return Added::kNoMemory;
  }
  loaded_ = size_ += size;
  return Added::kYes;
}

void Filter::expect_layer(std::uint64_t size) {
  layers_.push_back({size, {}});
  size_ += size;
}

Filter::Chunk Filter::chunk_after(std::uint64_t cursor) const {
  if (cursor == 0) return seal(1, std::string(1, letter_of(type())).append(bytes_of(fields())));
  std::uint64_t offset = cursor - 1;
  for (const Layer& layer : layers_) {
    if (offset < layer.bytes.size()) {
      const std::size_t length = std::min<std::size_t>(kChunkBytes, layer.bytes.size() - offset);
      return seal(cursor + length, {reinterpret_cast<const char*>(layer.bytes.data() + offset), length});
    }
    offset -= layer.bytes.size();
  }
  return {};
}

Result<Fields> Filter::read_header(ValueType type, std::string_view chunk) {
  const std::string_view contents = TRY(contents_of(chunk));
  if (word_at(chunk, 1) != 1 || contents.size() != 1 + sizeof(Fields) || contents.front() != letter_of(type)) {
    return damaged_chunk("it is not the first chunk of this type of filter");
  }
  Fields fields{};
  std::memcpy(fields.data(), contents.data() + 1, sizeof fields);
  return fields;
}

Result<std::uint64_t> Filter::cursor_of(std::string_view chunk) {
  TRY(contents_of(chunk));
  return word_at(chunk, 1);
}

Status Filter::load_chunk(std::string_view chunk) {
  const std::string_view contents = TRY(contents_of(chunk));
  const std::uint64_t end = word_at(chunk, 1) - 1;
  if (end <= loaded_) {
    const bool same = end >= contents.size() && chunk_after(end - contents.size() + 1).bytes == chunk;
    return same ? Status() : damaged_chunk("the filter holds other data there");
  }
  if (end != loaded_ + contents.size()) return damaged_chunk("an earlier chunk is missing");
  const auto layer = std::ranges::find_if(layers_, [](const Layer& each) { return each.bytes.size() < each.size; });
  if (layer == layers_.end() || contents.size() > layer->size - layer->bytes.size()) {
    return damaged_chunk("it does not fit the filter");
  }
  std::vector<std::uint8_t>& bytes = layer->bytes;
  const std::size_t held = bytes.size();
  const std::size_t needed = held + contents.size();
  if (needed > bytes.capacity()) bytes.reserve(std::min<std::size_t>(layer->size, 2 * needed));
  bytes.resize(needed);
  std::memcpy(bytes.data() + held, contents.data(), contents.size());
  loaded_ = end;
  return {};
}

}  // namespace redoubt::server::filter
