// The writes that a move has yet to send. Each waits until the copy of its slot has been sent.
// Writes to one slot stay in order. Those to different slots need not, since the target shows none of them yet.
#pragma once

#include <cstddef>
#include <list>
#include <string_view>

#include "common/base/buffer_memory.h"
#include "common/base/slot.h"

namespace redoubt::server {

// Requests in order, kept in pieces so that growing never copies them. A piece holds whole requests.
class RequestQueue {
 public:
  void append(std::string_view requests);
  void append(RequestQueue&& later);
  std::string_view front() const;
  void consume(std::size_t count);
  std::size_t size() const { return size_; }
  bool is_mid_piece() const { return consumed_ > 0; }

 private:
  std::list<buffer::String, buffer::Allocator<buffer::String>> pieces_;
  std::size_t consumed_ = 0;  // Of the first piece.
  std::size_t size_ = 0;
};

class KeptWrites {
 public:
  void add(Slot slot, std::string_view request);
  void release_below(std::size_t slot);  // The copy of the slots before this one has been sent.
  void discard_waiting();
  std::size_t waiting_bytes() const { return waiting_bytes_; }

  RequestQueue ready;

 private:
  buffer::Map<Slot, RequestQueue> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::size_t released_below_ = 0;
};

}  // namespace redoubt::server
