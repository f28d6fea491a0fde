#include "server/features/types/sorted_set/sorted_set.h"

#include <cmath>

#include "server/features/types/collection/limits.h"
#include "server/features/types/collection/member_table.h"
#include "server/features/types/collection/packed_members.h"
#include "server/features/types/sorted_set/rank_tree.h"

namespace redoubt::server {
namespace {

constexpr std::ptrdiff_t kPrefetchDistance = 6;

double packed_score(Element score) {
  return score.is_integer() ? static_cast<double>(score.integer()) : *parse_double(score.bytes());
}

Scored member_at(Listpack::Iterator at) { return {at.take(), packed_score(*at)}; }

bool precedes(const Scored& a, const Scored& b) {
  return a.score < b.score || (a.score == b.score && a.name.text().view() < b.name.text().view());
}

// How many members come before the first that fails `leads`.
template <typename Leads>
std::size_t count_leading(const Listpack& pack, Leads leads) {
  std::size_t count = 0;
  for (auto at = pack.begin(); at != pack.end() && leads(at); at = at.next(2)) ++count;
  return count;
}

void insert_in_order(Listpack& pack, std::string_view name, double score) {
  const Scored member{name, score};
  // Scores that only rise, such as times, and sets that are built in order, need no search.
  auto at = pack.end();
  if (!pack.empty() && !precedes(member_at(at.previous(2)), member)) {
    for (at = pack.begin(); precedes(member_at(at), member);) at = at.next(2);
  }
  if (std::abs(score) < 0x1p62 && score == std::trunc(score)) {
    pack.insert(at, {name, static_cast<std::int64_t>(score)});
  } else {
    pack.insert(at, {name, format_double(score)});
  }
}

}  // namespace

struct SortedSet::Indexed {
  MemberTable<ScoredMember> table;
  RankTree tree;

  void add(std::string_view name, std::uint64_t hash, double score) {
    ScoredMember* const member = ScoredMember::create(name, score);
    table.insert(hash, member);
    tree.insert(*member);
  }
};

SortedSet::SortedSet() = default;
SortedSet::~SortedSet() = default;

std::unique_ptr<SortedSet> SortedSet::adopt(Listpack pairs) {
  if (pairs.size() % 2 != 0 || !names_are_distinct(pairs, 2)) return nullptr;
  std::optional<Scored> previous;
  for (auto at = pairs.begin(); at != pairs.end(); at = at.next(2)) {
    if (const Element score = *at.next(); !score.is_integer() && !parse_double(score.bytes())) return nullptr;
    const Scored member = member_at(at);
    if (previous && !precedes(*previous, member)) return nullptr;
    previous = member;
  }
  auto set = std::make_unique<SortedSet>();
  set->pack() = std::move(pairs);
  if (!within_limits(set->pack(), 2, 1, packing_limits.sorted_set))
    set->form_.assign(BoxedIndexed(set->copy_to_indexed()));
  return set;
}

std::size_t SortedSet::size() const { return indexed() != nullptr ? indexed()->tree.size() : pack().size() / 2; }

std::optional<double> SortedSet::score_of(std::string_view name) const {
  if (const Indexed* large = indexed()) {
    const ScoredMember* const member = large->table.find(name);
    return member != nullptr ? std::optional(member->score) : std::nullopt;
  }
  const auto at = pack().find(name, 2);
  return at != pack().end() ? std::optional(member_at(at).score) : std::nullopt;
}

std::optional<std::size_t> SortedSet::rank_of(std::string_view name) const {
  if (const Indexed* large = indexed()) {
    const ScoredMember* const member = large->table.find(name);
    return member != nullptr ? std::optional(large->tree.rank_of(*member)) : std::nullopt;
  }
  const Element wanted = Element(name).compacted();
  const std::size_t rank = count_leading(pack(), [&](Listpack::Iterator at) { return *at != wanted; });
  return rank < size() ? std::optional(rank) : std::nullopt;
}

std::size_t SortedSet::count_below(double score, bool or_equal) const {
  if (const Indexed* large = indexed()) return large->tree.count_below(score, or_equal);
  return count_leading(pack(), [&](Listpack::Iterator at) {
    const double other = packed_score(*++at);
    return or_equal ? other <= score : other < score;
  });
}

std::size_t SortedSet::count_below(std::string_view name, bool or_equal) const {
  const auto leads = [&](Element other) { return or_equal ? other.text().view() <= name : other.text().view() < name; };
  const auto member_of_rank = [&](std::size_t rank) {
    if (indexed() == nullptr) return member_at(pack().at(2 * rank));
    const ScoredMember& member = *indexed()->tree.at(rank);
    return Scored{member.name(), member.score};
  };
  if (indexed() != nullptr && !empty() && member_of_rank(0).score == member_of_rank(size() - 1).score) {
    return indexed()->tree.count_below(name, or_equal);
  }
  // Unequal scores leave the names out of order. Halving by rank then gives an answer that depends on neither the form
  // nor the tree's shape, so that a replica finds the same one.
  std::size_t low = 0;
  for (std::size_t high = size(); low < high;) {
    const std::size_t middle = (low + high) / 2;
    leads(member_of_rank(middle).name) ? low = middle + 1 : high = middle;
  }
  return low;
}

std::unique_ptr<SortedSet::Indexed> SortedSet::copy_to_indexed() const {
  auto large = std::make_unique<Indexed>();
  for_each([&](const Scored& member) {
    const Element::Text name = member.name.text();
    large->add(name, hash_bytes(name), member.score);
  });
  return large;
}

void SortedSet::expect(std::size_t members) {
  if (indexed() != nullptr || packing_limits.sorted_set.allow_count(members)) return;
  form_.assign(BoxedIndexed(copy_to_indexed()));
}

void SortedSet::update_packed(std::string_view name, Rescore rescore) {
  const auto at = pack().find(name, 2);
  const std::optional<double> old_score = at != pack().end() ? std::optional(member_at(at).score) : std::nullopt;
  const std::optional<double> score = rescore(old_score);
  if (!score || score == old_score) return;
  const PackingLimits::Listpacked limits = packing_limits.sorted_set;
  if (old_score) {
    pack().erase(at, 2);
  } else if (!limits.allow_count(size() + 1) || !limits.allow_value(name.size()) || !pack().fits(name.size())) {
    form_.assign(BoxedIndexed(copy_to_indexed()));
    return indexed()->add(name, hash_bytes(name), *score + 0.0);
  }
  insert_in_order(pack(), name, *score);
}

// Adding 0.0 turns -0 into 0, as the packed form does, so that a score does not depend on the form.
void SortedSet::update(std::string_view name, Rescore rescore) {
  Indexed* const large = indexed();
  if (large == nullptr) return update_packed(name, rescore);
  const std::uint64_t hash = hash_bytes(name);
  ScoredMember* const member = large->table.find(name, hash);
  const std::optional<double> score = rescore(member != nullptr ? std::optional(member->score) : std::nullopt);
  if (!score) return;
  if (member == nullptr) return large->add(name, hash, *score + 0.0);
  if (*score == member->score) return;
  large->tree.erase(*member);
  member->score = *score + 0.0;
  large->tree.insert(*member);
}

bool SortedSet::set(std::string_view name, double score) {
  bool is_new = false;
  update(name, [&](std::optional<double> old_score) {
    is_new = !old_score;
    return score;
  });
  return is_new;
}

bool SortedSet::erase(std::string_view name) {
  if (Indexed* large = indexed()) {
    const std::uint64_t hash = hash_bytes(name);
    ScoredMember* const member = large->table.find(name, hash);
    if (member == nullptr) return false;
    large->tree.erase(*member);
    large->table.destroy(hash, member);
    return true;
  }
  const auto at = pack().find(name, 2);
  if (at == pack().end()) return false;
  pack().erase(at, 2);
  return true;
}

void SortedSet::erase(Range ranks) {
  if (ranks.count == 0) return;
  if (Indexed* large = indexed()) {
    large->tree.erase_ranks(ranks.first, ranks.count,
                            [&](ScoredMember& member) { large->table.destroy(hash_bytes(member.name()), &member); });
  } else {
    pack().erase(pack().at(2 * ranks.first), 2 * ranks.count);
  }
}

void SortedSet::for_each(Range ranks, Direction direction, Visitor visit) const {
  if (ranks.count == 0) return;
  const bool forward = direction == Direction::kForward;
  const std::size_t start = forward ? ranks.first : ranks.end() - 1;
  if (const Indexed* large = indexed()) {
    auto at = large->tree.at(start);
    for (std::size_t left = ranks.count; left > 0; --left, forward ? ++at : --at) {
      if (left > kPrefetchDistance) at.prefetch(forward ? kPrefetchDistance : -kPrefetchDistance);
      visit({(*at).name(), (*at).score});
    }
    return;
  }
  auto at = pack().at(2 * start);
  visit(member_at(at));
  for (std::size_t left = ranks.count - 1; left > 0; --left) {
    at = forward ? at.next(2) : at.previous(2);
    visit(member_at(at));
  }
}

std::uint32_t SortedSet::scan(std::uint32_t cursor, std::size_t wanted, Visitor visit) const {
  if (const Indexed* large = indexed()) {
    return large->table.scan_some(cursor, wanted,
                                  [&](ScoredMember* member) { visit({member->name(), member->score}); });
  }
  for_each(visit);
  return 0;
}

void SortedSet::draw(Random& random, std::size_t count, Visitor visit) const {
  if (indexed() != nullptr) {
    for (; count > 0; --count) for_each({random.below(size()), 1}, Direction::kForward, visit);
  } else {
    draw_positions(pack(), 2, random, count, [&](Listpack::Iterator at) { visit(member_at(at)); });
  }
}

std::size_t SortedSet::memory_usage(std::size_t /*samples*/) const {
  const Indexed* const large = indexed();
  if (large == nullptr) return sizeof *this + pack().allocated_bytes();
  return sizeof *this + sizeof *large + large->table.allocated_bytes() + large->tree.allocated_bytes();
}

std::unique_ptr<Object> SortedSet::clone() const {
  auto copy = std::make_unique<SortedSet>();
  indexed() != nullptr ? copy->form_.assign(BoxedIndexed(copy_to_indexed())) : copy->form_.assign(pack());
  return copy;
}

const UntypedIndex* SortedSet::prefetch() const {
  if (const Listpack* packed = listpack()) packed->prefetch();
  return indexed() != nullptr ? &indexed()->table.untyped() : nullptr;
}

std::uint32_t SortedSet::compact(std::uint32_t cursor) {
  if (Indexed* large = indexed()) {
    return large->table.compact(cursor, [&](const ScoredMember& old, ScoredMember& copy) {
      large->tree.erase(old);
      large->tree.insert(copy);
    });
  }
  pack().compact();
  return 0;
}

}  // namespace redoubt::server
