#include "server/features/types/list/chunked_list.h"

#include "server/features/types/collection/limits.h"

namespace redoubt::server {

bool fits_one_chunk(std::size_t count, std::size_t bytes) {
  constexpr std::size_t kBytesWhenCounting = 8192;
  const std::int64_t limit = packing_limits.list_chunk;
  if (limit >= 0) return count <= std::max<std::size_t>(limit, 1) && bytes <= kBytesWhenCounting;
  return bytes <= std::size_t{2048} << std::min<std::int64_t>(-limit, 5);
}

bool visit_elements(const Listpack& pack, Range range, Direction direction, FunctionRef<bool(Element)> visit) {
  const bool forward = direction == Direction::kForward;
  auto at = pack.at(forward ? range.first : range.end());
  for (std::size_t left = range.count; left > 0; --left) {
    if (!visit(forward ? at.take() : *--at)) return false;
  }
  return true;
}

std::size_t erase_matches(Listpack& pack, Element value, std::size_t most, Direction direction) {
  std::size_t erased = 0;
  const bool forward = direction == Direction::kForward;
  auto at = forward ? pack.begin() : pack.end();
  while (erased < most && at != (forward ? pack.end() : pack.begin())) {
    if (!forward) --at;
    if (*at == value) {
      at = pack.erase(at);
      ++erased;
    } else if (forward) {
      ++at;
    }
  }
  return erased;
}

// An index of size() is the end of the last chunk.
ChunkedList::Place ChunkedList::locate(std::size_t index) const {
  if (index < size_ / 2) {
    auto at = chunks_.begin();
    for (; index >= at->size(); ++at) index -= at->size();
    return {static_cast<std::size_t>(at - chunks_.begin()), index};
  }
  auto at = chunks_.end() - 1;
  std::size_t start = size_ - at->size();
  while (start > index) start -= (--at)->size();
  return {static_cast<std::size_t>(at - chunks_.begin()), index - start};
}

void ChunkedList::for_each(Range range, Direction direction, FunctionRef<bool(Element)> visit) const {
  if (range.count == 0) return;
  const bool forward = direction == Direction::kForward;
  const Place start = locate(forward ? range.first : range.end() - 1);
  Listpack scratch;
  std::size_t skip = forward ? start.offset : chunks_[start.chunk].size() - 1 - start.offset;
  for (std::size_t at = start.chunk, left = range.count; left > 0; forward ? ++at : --at) {
    const Range part = Range{0, chunks_[at].size()}.take(left, direction, std::exchange(skip, 0));
    if (!visit_elements(chunks_[at].read(scratch), part, direction, visit)) return;
    left -= part.count;
  }
}

void ChunkedList::add_chunk(std::size_t at, Listpack pack) {
  chunks_.emplace(chunks_.begin() + static_cast<std::ptrdiff_t>(at), std::move(pack));
}

void ChunkedList::append(Listpack pack) {
  if (pack.empty()) return;
  if (pack.size() > 1 && !fits_one_chunk(pack.size(), pack.byte_size())) {
    for (const Element element : pack) insert(size_, element);
    return;
  }
  size_ += pack.size();
  add_chunk(chunks_.size(), std::move(pack));
  recompress(chunks_.size() - 1, chunks_.size());
}

void ChunkedList::insert(std::size_t index, Element element) {
  const auto [at, offset] = size_ == 0 ? Place{0, 0} : locate(index);
  const bool has_room =
      size_ > 0 && fits_one_chunk(chunks_[at].size() + 1, chunks_[at].byte_size() + Listpack::cost_of(element));
  ++size_;
  if (has_room) {
    chunks_[at].edit([&](Listpack& pack) { pack.insert(pack.at(offset), element); });
    return recompress(at, at + 1);
  }
  Listpack alone;
  alone.push_back(element);
  if (offset > 0 && offset < chunks_[at].size()) {
    Listpack rest;
    chunks_[at].edit([&](Listpack& pack) { rest = pack.split(pack.at(offset)); });
    add_chunk(at + 1, std::move(rest));
  }
  add_chunk(offset == 0 ? at : at + 1, std::move(alone));
  tidy(at, at + 3);
}

void ChunkedList::erase(Range range) {
  if (range.count == 0) return;
  const Place start = locate(range.first);
  std::size_t at = start.chunk;
  for (std::size_t left = range.count, offset = start.offset; left > 0; ++at, offset = 0) {
    const std::size_t count = std::min(left, chunks_[at].size() - offset);
    if (count == chunks_[at].size()) {
      chunks_[at] = ListChunk({});
    } else {
      chunks_[at].edit([&](Listpack& pack) { pack.erase(pack.at(offset), count); });
    }
    left -= count;
  }
  size_ -= range.count;
  tidy(start.chunk, at);
}

std::size_t ChunkedList::erase_matches(Element value, std::size_t most, Direction direction) {
  const bool forward = direction == Direction::kForward;
  std::size_t erased = 0;
  std::size_t visited = 0;
  Listpack scratch;
  for (; visited < chunks_.size() && erased < most; ++visited) {
    ListChunk& chunk = chunks_[forward ? visited : chunks_.size() - 1 - visited];
    if (chunk.compressed()) {
      const Listpack& unpacked = chunk.read(scratch);
      if (unpacked.find(value.text()) == unpacked.end()) continue;
    }
    chunk.edit([&](Listpack& pack) { erased += server::erase_matches(pack, value, most - erased, direction); });
  }
  size_ -= erased;
  const Range touched = Range{0, chunks_.size()}.take(visited, direction);
  tidy(touched.first, touched.end());
  return erased;
}

// After a change to these chunks, drops the empty ones and joins those that fit together, in one pass.
void ChunkedList::tidy(std::size_t first, std::size_t end) {
  first -= first > 0 ? 1 : 0;
  end = std::min(end + 1, chunks_.size());
  std::size_t kept = first;
  for (std::size_t at = first; at < end; ++at) {
    ListChunk& chunk = chunks_[at];
    if (chunk.size() == 0) continue;
    ListChunk* const last = kept > first ? &chunks_[kept - 1] : nullptr;
    if (last != nullptr && fits_one_chunk(last->size() + chunk.size(), last->byte_size() + chunk.byte_size())) {
      Listpack scratch;
      last->edit([&](Listpack& pack) { pack.append(chunk.read(scratch)); });
    } else if (kept++ != at) {
      chunks_[kept - 1] = std::move(chunk);
    }
  }
  if (kept < end) {
    chunks_.erase(chunks_.begin() + static_cast<std::ptrdiff_t>(kept),
                  chunks_.begin() + static_cast<std::ptrdiff_t>(end));
  }
  recompress(first, kept);
}

// Settles these chunks, and those that a change may have moved across the compression depth.
void ChunkedList::recompress(std::size_t first, std::size_t end) {
  const auto depth = static_cast<std::size_t>(packing_limits.list_compress_depth);
  if (depth == 0) return;
  const std::size_t count = chunks_.size();
  const auto settle = [&](std::size_t at) {
    at < depth || count - at <= depth ? chunks_[at].decompress() : chunks_[at].compress();
  };
  for (std::size_t at = first; at < end; ++at) settle(at);
  for (std::size_t step = 0; step < std::min(depth + 2, count); ++step) {
    settle(step);
    settle(count - 1 - step);
  }
}

}  // namespace redoubt::server
