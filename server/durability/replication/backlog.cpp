#include "server/durability/replication/backlog.h"

#include <algorithm>
#include <cstring>

#include "common/base/check.h"

namespace redoubt::server {

void Backlog::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t used = bytes_between(first_block_at_, end_) % kBlockBytes;
    if (used == 0) blocks_.push_back(spare_ ? std::move(spare_) : std::make_unique_for_overwrite<Block>());
    const std::size_t taken = std::min(bytes.size(), kBlockBytes - used);
    std::memcpy(blocks_.back()->data() + used, bytes.data(), taken);
    bytes.remove_prefix(taken);
    end_ = after(end_, taken);
  }
}

std::string_view Backlog::read(ReplOffset offset) const {
  REDOUBT_CHECK(begin_ <= offset);
  REDOUBT_CHECK(offset <= end_);
  if (offset == end_) return {};
  const std::size_t position = bytes_between(first_block_at_, offset);
  const std::size_t within = position % kBlockBytes;
  return {blocks_[position / kBlockBytes]->data() + within,
          std::min(kBlockBytes - within, bytes_between(offset, end_))};
}

void Backlog::drop_before(ReplOffset offset) {
  REDOUBT_CHECK(offset <= end_);
  begin_ = std::max(begin_, offset);
  while (bytes_between(first_block_at_, begin_) >= kBlockBytes) {
    spare_ = std::move(blocks_.front());
    blocks_.pop_front();
    first_block_at_ = after(first_block_at_, kBlockBytes);
  }
}

void Backlog::restart_at(ReplOffset offset) {
  blocks_.clear();
  first_block_at_ = begin_ = end_ = offset;
}

}  // namespace redoubt::server
