#include "server/fleet/cluster/kept_writes.h"

#include <algorithm>
#include <utility>

namespace redoubt::server {
namespace {

constexpr std::size_t kPieceBytes = 64 * 1024;

}  // namespace

void RequestQueue::append(std::string_view requests) {
  if (pieces_.empty() || pieces_.back().size() >= kPieceBytes) pieces_.emplace_back();
  pieces_.back().append(requests);
  size_ += requests.size();
}

void RequestQueue::append(RequestQueue&& later) {
  // Each piece costs a write to the socket, so a small one is joined to the last.
  if (later.pieces_.size() == 1 && later.size_ < kPieceBytes) return append(later.front());
  pieces_.splice(pieces_.end(), later.pieces_);
  size_ += std::exchange(later.size_, 0);
}

std::string_view RequestQueue::front() const {
  return pieces_.empty() ? std::string_view() : std::string_view(pieces_.front()).substr(consumed_);
}

void RequestQueue::consume(std::size_t count) {
  size_ -= count;
  if ((consumed_ += count) < pieces_.front().size()) return;
  pieces_.pop_front();
  consumed_ = 0;
}

void KeptWrites::add(Slot slot, std::string_view request) {
  if (index_of(slot) < released_below_) return ready.append(request);
  waiting_[slot].append(request);
  waiting_bytes_ += request.size();
}

void KeptWrites::release_below(std::size_t slot) {
  released_below_ = std::max(released_below_, slot);
  while (!waiting_.empty() && index_of(waiting_.begin()->first) < slot) {
    waiting_bytes_ -= waiting_.begin()->second.size();
    ready.append(std::move(waiting_.begin()->second));
    waiting_.erase(waiting_.begin());
  }
}

void KeptWrites::discard_waiting() {
  waiting_.clear();
  waiting_bytes_ = 0;
}

}  // namespace redoubt::server
