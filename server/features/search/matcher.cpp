#include "server/features/search/matcher.h"

#include <algorithm>

namespace redoubt::server::search {
namespace {

// When few pass a filter, the graph is walked almost whole, and a scan is both quicker and exact.
bool is_selective(VectorGraph::Filter filter, std::size_t size) {
  constexpr int kSamples = 200;
  constexpr int kEnough = 6;
  Random random(size);
  int passed = 0;
  for (int i = 0; i < kSamples && passed < kEnough && size > 0; ++i) {
    if (filter(static_cast<VectorId>(random.below(size)))) ++passed;
  }
  return passed < kEnough;
}

}  // namespace

std::optional<double> Matcher::distance(const Probe& probe, const Document& document) const {
  const Value& value = document.values[probe.field];
  if (!value.vector || !value.live(now)) return std::nullopt;
  return index.column(probe.field).graph.distance(probe.vector.data(), *value.vector);
}

bool Matcher::matches(const Document& document) const {
  return document.deadline >= now && !hidden_slots[index_of(document.slot)] && !index.has_left(document) &&
         holds(query.condition, document);
}

bool Matcher::holds(const Condition& condition, const Document& document) const {
  const auto part_holds = [&](const Condition& part) { return holds(part, document); };
  const auto is_wanted = [&](const std::string& tag) {
    return std::ranges::binary_search(condition.tags, tag) ||
           std::ranges::any_of(condition.tag_prefixes,
                               [&](const std::string& start) { return tag.starts_with(start); });
  };
  const auto has_the_words = [&](std::size_t field) {
    return document.values[field].live(now) && has_words(document.values[field].words, condition.words);
  };
  const Value& value = document.values[condition.field];
  switch (condition.kind) {
    using enum Condition::Kind;
    case kAll:
      return true;
    case kStopWords:
      return false;
    case kAnd:
      return std::ranges::all_of(condition.parts, part_holds);
    case kOr:
      return std::ranges::any_of(condition.parts, part_holds);
    case kNot:
      return !part_holds(condition.parts.front());
    case kWords:
      return std::ranges::any_of(*condition.text_fields, has_the_words);
    case kTags:
      return value.live(now) && std::ranges::any_of(value.tags, is_wanted);
    case kRange:
      return value.live(now) && value.number >= condition.least && value.number <= condition.most;
    case kNear:
      const std::optional<double> found = distance(query.probes[condition.probe], document);
      return found && *found <= condition.most;
  }
  return false;
}

std::vector<const Document*> Matcher::find_nearest(const Query::Nearest& nearest) const {
  const Probe& probe = query.probes.back();
  const VectorColumn& column = index.column(probe.field);
  const auto passes = [&](VectorId id) {
    return column.owners[id]->values[probe.field].live(now) && matches(*column.owners[id]);
  };
  const VectorGraph::Filter filter = passes;
  using enum Query::Nearest::Policy;
  const bool scans = nearest.policy == kEither ? is_selective(filter, column.graph.size()) : nearest.policy == kScan;
  const std::vector<Neighbour> neighbours =
      scans ? column.graph.nearest_exactly(probe.vector.data(), nearest.count, &filter)
            : column.graph.nearest(probe.vector.data(), {nearest.count, nearest.breadth, &filter});
  std::vector<const Document*> found;
  found.reserve(neighbours.size());
  for (const Neighbour neighbour : neighbours) found.push_back(column.owners[neighbour.id]);
  return found;
}

std::vector<const Document*> Matcher::find_all() const {
  if (query.nearest) return find_nearest(*query.nearest);
  std::vector<const Document*> found;
  for (const auto& [key, document] : index.documents()) {
    if (matches(document)) found.push_back(&document);
  }
  return found;
}

}  // namespace redoubt::server::search
