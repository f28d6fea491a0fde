// Unions, intersections and differences of sorted sets. A plain set may stand in, with every score 1.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "server/features/types/sorted_set/sorted_set.h"

namespace redoubt::server {

struct Operand {
  const Object* value = nullptr;  // A Set, a SortedSet, or null for an empty one.
  double weight = 1;
};
using Operands = std::vector<Operand>;

enum class Aggregate : std::uint8_t { kSum, kMin, kMax, kCount };

std::unique_ptr<SortedSet> union_of(Operands operands, Aggregate aggregate);
std::unique_ptr<SortedSet> intersection_of(Operands operands, Aggregate aggregate);
std::unique_ptr<SortedSet> difference_of(const Operands& operands);
std::size_t count_intersection(Operands operands, std::size_t limit);

}  // namespace redoubt::server
