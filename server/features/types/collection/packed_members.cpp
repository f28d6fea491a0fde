#include "server/features/types/collection/packed_members.h"

#include <bit>
#include <vector>

#include "server/data/keyspace/hash.h"

namespace redoubt::server {

bool names_are_distinct(const Listpack& pack, std::size_t stride) {
  const Listpack::Iterator vacant;
  std::vector<Listpack::Iterator> seen(std::bit_ceil(2 * pack.size() / stride + 1));
  const std::size_t mask = seen.size() - 1;
  for (auto at = pack.begin(); at != pack.end(); at = at.next(stride)) {
    std::size_t place = hash_bytes((*at).text()) & mask;
    for (; seen[place] != vacant; place = (place + 1) & mask) {
      if (*seen[place] == *at) return false;
    }
    seen[place] = at;
  }
  return true;
}

bool within_limits(const Listpack& pack, std::size_t stride, std::size_t limited, PackingLimits::Listpacked limits) {
  if (!pack.fits(0) || !limits.allow_count(pack.size() / stride)) return false;
  for (auto at = pack.begin(); at != pack.end(); at = at.next(stride - limited)) {
    for (std::size_t i = 0; i < limited; ++i) {
      if (!limits.allow_value(at.take().size())) return false;
    }
  }
  return true;
}

void draw_positions(const Listpack& pack, std::size_t stride, Random& random, std::size_t count,
                    FunctionRef<void(Listpack::Iterator)> visit) {
  if (count == 1) return visit(pack.at(random.below(pack.size() / stride) * stride));
  std::vector<Listpack::Iterator> positions;
  positions.reserve(pack.size() / stride);
  for (auto at = pack.begin(); at != pack.end(); at = at.next(stride)) positions.push_back(at);
  for (; count > 0; --count) visit(positions[random.below(positions.size())]);
}

}  // namespace redoubt::server
