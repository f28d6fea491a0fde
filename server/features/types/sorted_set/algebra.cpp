#include "server/features/types/sorted_set/algebra.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "server/features/types/set/set.h"

namespace redoubt::server {
namespace {

const Set* as_set(const Operand& operand) {
  return operand.value->type() == Set::kType ? static_cast<const Set*>(operand.value) : nullptr;
}
const SortedSet& as_sorted_set(const Operand& operand) { return *static_cast<const SortedSet*>(operand.value); }

std::size_t size_of(const Operand& operand) {
  if (operand.value == nullptr) return 0;
  return as_set(operand) != nullptr ? as_set(operand)->size() : as_sorted_set(operand).size();
}

std::optional<double> score_in(const Operand& operand, std::string_view name) {
  if (operand.value == nullptr) return std::nullopt;
  if (const Set* set = as_set(operand)) return set->contains(name) ? std::optional(1.0) : std::nullopt;
  return as_sorted_set(operand).score_of(name);
}

using Visitor = FunctionRef<void(std::string_view name, double score)>;

void for_each(const Operand& operand, Visitor visit) {
  if (operand.value == nullptr) return;
  if (const Set* set = as_set(operand)) return set->for_each([&](Element member) { visit(member.text(), 1); });
  as_sorted_set(operand).for_each([&](const Scored& member) { visit(member.name.text(), member.score); });
}

std::uint32_t scan(const Operand& operand, std::uint32_t cursor, FunctionRef<void(Element)> visit) {
  constexpr std::size_t kMembersPerStep = 64;
  if (const Set* set = as_set(operand)) return set->scan(cursor, kMembersPerStep, visit);
  return as_sorted_set(operand).scan(cursor, kMembersPerStep, [&](const Scored& member) { visit(member.name); });
}

double zero_if_nan(double score) { return std::isnan(score) ? 0 : score; }

double weighted(const Operand& operand, double score, Aggregate aggregate) {
  return aggregate == Aggregate::kCount ? operand.weight : operand.weight * score;
}

double combine(double total, double score, Aggregate aggregate) {
  if (aggregate == Aggregate::kMin) return score < total ? score : total;
  if (aggregate == Aggregate::kMax) return score > total ? score : total;
  return zero_if_nan(total + score);
}

// Sums are rounded at each step, so they are made in the order that Redis makes them.
void put_smallest_first(Operands& operands) {
  std::multimap<std::size_t, Operand> by_size;
  for (const Operand& operand : operands) by_size.emplace(size_of(operand), operand);
  std::ranges::transform(by_size, operands.begin(), [](const auto& entry) { return entry.second; });
}

}  // namespace

std::unique_ptr<SortedSet> union_of(Operands operands, Aggregate aggregate) {
  put_smallest_first(operands);
  auto result = std::make_unique<SortedSet>();
  result->expect(size_of(operands.back()));
  for (const Operand& operand : operands) {
    for_each(operand, [&](std::string_view name, double own_score) {
      const double score = zero_if_nan(weighted(operand, own_score, aggregate));
      result->update(name,
                     [&](std::optional<double> total) { return total ? combine(*total, score, aggregate) : score; });
    });
  }
  return result;
}

std::unique_ptr<SortedSet> intersection_of(Operands operands, Aggregate aggregate) {
  put_smallest_first(operands);
  auto result = std::make_unique<SortedSet>();
  for_each(operands[0], [&](std::string_view name, double first_score) {
    double total = zero_if_nan(weighted(operands[0], first_score, aggregate));
    for (const Operand& other : std::span(operands).subspan(1)) {
      const std::optional<double> score = score_in(other, name);
      if (!score) return;
      total = combine(total, weighted(other, *score, aggregate), aggregate);
    }
    result->set(name, total);
  });
  return result;
}

std::unique_ptr<SortedSet> difference_of(const Operands& operands) {
  const auto others = std::span(operands).subspan(1);
  std::size_t all_members = 0;
  for (const Operand& operand : operands) all_members += size_of(operand);
  // Asking each of many small sets about every member would cost more than striking out their members.
  const bool strike_out = size_of(operands[0]) * others.size() > 2 * all_members;
  auto result = std::make_unique<SortedSet>();
  for_each(operands[0], [&](std::string_view name, double score) {
    const auto holds = [&](const Operand& other) { return score_in(other, name).has_value(); };
    if (strike_out || std::ranges::none_of(others, holds)) result->set(name, score);
  });
  if (!strike_out) return result;
  for (const Operand& other : others) for_each(other, [&](std::string_view name, double) { result->erase(name); });
  return result;
}

std::size_t count_intersection(Operands operands, std::size_t limit) {
  put_smallest_first(operands);
  if (size_of(operands[0]) == 0) return 0;
  std::size_t count = 0;
  std::uint32_t cursor = 0;
  do {
    cursor = scan(operands[0], cursor, [&](Element member) {
      const Element::Text name = member.text();
      count += std::all_of(operands.begin() + 1, operands.end(),
                           [&](const Operand& other) { return score_in(other, name).has_value(); });
    });
  } while (cursor != 0 && count < limit);
  return std::min(count, limit);
}

}  // namespace redoubt::server
