// A queue of bytes, contiguous in memory: append at the back, consume from the front.
// Views last until the next call that can add bytes; consume() never moves any.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>

namespace redoubt {

class ByteBuffer {
 public:
  ByteBuffer() = default;
  ByteBuffer(ByteBuffer&& other) noexcept { swap(other); }
  ByteBuffer& operator=(ByteBuffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~ByteBuffer();

  std::string_view view() const { return {begin_, size()}; }
  char* data() { return begin_; }
  std::size_t size() const { return static_cast<std::size_t>(end_ - begin_); }
  bool empty() const { return begin_ == end_; }
  std::size_t capacity() const { return static_cast<std::size_t>(limit_ - storage_); }

  // All the free room at the back, at least `bytes` of it. Fill some, then commit() that much.
  std::span<char> reserve(std::size_t bytes) {
    if (static_cast<std::size_t>(limit_ - end_) < bytes) make_room(bytes);
    return {end_, limit_};
  }
  void commit(std::size_t bytes) { end_ += bytes; }
  void append(std::string_view bytes) {
    if (bytes.empty()) return;
    std::memcpy(reserve(bytes.size()).data(), bytes.data(), bytes.size());
    commit(bytes.size());
  }
  void insert(std::size_t position, std::string_view bytes);

  void consume(std::size_t bytes) { begin_ += bytes; }
  void truncate(std::size_t size) { end_ = begin_ + size; }
  // Empties the buffer, and frees its memory if that exceeds `keep` bytes.
  void clear(std::size_t keep = kUsualCapacity) {
    if (capacity() > keep) ByteBuffer().swap(*this);
    begin_ = end_ = storage_;
  }

  static constexpr std::size_t kUsualCapacity = 64 * 1024;

 private:
  void make_room(std::size_t bytes);
  void swap(ByteBuffer& other) noexcept {
    std::swap(storage_, other.storage_);
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
  }

  char* storage_ = nullptr;
  char* begin_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

}  // namespace redoubt
