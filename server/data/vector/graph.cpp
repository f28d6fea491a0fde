#include "server/data/vector/graph.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "common/base/check.h"
#include "common/base/prefetch.h"

namespace redoubt::server {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kPrefetchedBytes = 4 * kCacheLine;

bool holds(std::span<const VectorId> ids, VectorId id) { return std::ranges::find(ids, id) != ids.end(); }

void remove_one(std::vector<VectorId>& ids, VectorId id) {
  const auto found = std::ranges::find(ids, id);
  REDOUBT_CHECK(found != ids.end());
  *found = ids.back();
  ids.pop_back();
}

// Which nodes one search has met. Starting another only changes the mark.
class Visits {
 public:
  void begin(std::size_t nodes) {
    if (marks_.size() < nodes) marks_.resize(nodes);
    if (++mark_ != 0) return;
    std::ranges::fill(marks_, 0);
    mark_ = 1;
  }
  bool first_time(VectorId id) { return std::exchange(marks_[id], mark_) != mark_; }

 private:
  std::vector<std::uint16_t> marks_;
  std::uint16_t mark_ = 0;
};

// The nearest `most` of those offered.
class Best {
 public:
  explicit Best(std::size_t most) : most_(most) {}

  bool full() const { return heap_.size() >= most_; }
  float worst() const { return heap_.front().distance; }
  bool wants(Neighbour candidate) const { return !full() || candidate.distance < worst(); }
  void add(Neighbour candidate) {
    if (full()) {
      std::pop_heap(heap_.begin(), heap_.end());
      heap_.pop_back();
    }
    heap_.push_back(candidate);
    std::push_heap(heap_.begin(), heap_.end());
  }
  std::vector<Neighbour> take_sorted() {
    std::sort(heap_.begin(), heap_.end());
    return std::move(heap_);
  }

 private:
  std::size_t most_;
  std::vector<Neighbour> heap_;
};

}  // namespace

std::size_t VectorGraph::memory_usage() const {
  // Lists of links and of sources are each about full on the lowest level, and upper levels add little.
  return nodes_.capacity() * sizeof(Node) +
         size() * (shape_.stored_bytes() + 2 * std::min(capacity(0), size()) * sizeof(VectorId));
}

std::span<const VectorId> VectorGraph::links(VectorId id, std::size_t level) const {
  return level == 0 ? nodes_[id].lowest : nodes_[id].upper[level - 1];
}

Neighbour VectorGraph::descend(const char* query, VectorId entry, std::size_t to_level) const {
  Neighbour best = measure(query, entry);
  for (std::size_t level = levels_of(entry) - 1; level > to_level; --level) {
    for (std::optional<VectorId> from; from != best.id;) {
      from = best.id;
      for (const VectorId id : links(*from, level)) {
        if (const Neighbour next = measure(query, id); next.distance < best.distance) best = next;
      }
    }
  }
  return best;
}

// Nodes that fail the filter are still followed: they may be the only way to those that pass.
std::vector<Neighbour> VectorGraph::explore(const char* query, Neighbour start, std::size_t level,
                                            const Search& search) const {
  thread_local Visits shared_visits;
  Visits& visits = shared_visits;
  visits.begin(size());
  const auto farther = [](Neighbour a, Neighbour b) { return a.distance > b.distance; };
  const std::size_t prefetched = std::min(shape_.stored_bytes(), kPrefetchedBytes);
  Best best(std::max(search.breadth, search.count));
  std::vector<Neighbour> frontier;
  std::vector<VectorId> fresh;
  const auto offer = [&](Neighbour candidate) {
    if (!best.wants(candidate)) return;
    frontier.push_back(candidate);
    std::push_heap(frontier.begin(), frontier.end(), farther);
    if (search.filter == nullptr || (*search.filter)(candidate.id)) best.add(candidate);
  };
  visits.first_time(start.id);
  offer(start);
  for (std::size_t followed = 0; !frontier.empty() && (search.patience == 0 || followed < search.patience);
       ++followed) {
    std::pop_heap(frontier.begin(), frontier.end(), farther);
    const Neighbour from = frontier.back();
    frontier.pop_back();
    if (best.full() && from.distance > best.worst()) break;
    // Three passes, so that the cache misses of each overlap.
    fresh.clear();
    for (const VectorId id : links(from.id, level)) {
      if (!visits.first_time(id)) continue;
      prefetch_memory(&nodes_[id]);
      fresh.push_back(id);
    }
    for (const VectorId id : fresh) {
      for (std::size_t at = 0; at < prefetched; at += kCacheLine) prefetch_memory(data(id) + at);
    }
    for (const VectorId id : fresh) offer(measure(query, id));
    if (!frontier.empty()) prefetch_memory(nodes_[frontier.front().id].lowest.data());
  }
  return best.take_sorted();
}

std::vector<Neighbour> VectorGraph::nearest(const char* query, const Search& search) const {
  if (shape_.links == 0 || search.count == 0 || size() <= std::max(search.breadth, search.count)) {
    return nearest_exactly(query, search.count, search.filter);
  }
  std::vector<Neighbour> found = explore(query, descend(query, entry_, 0), 0, search);
  // Pruning can leave a node that no link leads to, above all among many equal vectors.
  if (found.size() < search.count && search.patience == 0) return nearest_exactly(query, search.count, search.filter);
  found.resize(std::min(found.size(), search.count));
  return found;
}

std::vector<Neighbour> VectorGraph::nearest_exactly(const char* query, std::size_t count, const Filter* filter) const {
  Best best(count);
  for (VectorId id = 0; id < size() && count > 0; ++id) {
    const Neighbour candidate = measure(query, id);
    if (best.wants(candidate) && (filter == nullptr || (*filter)(id))) best.add(candidate);
  }
  return best.take_sorted();
}

// Passes over a candidate that is nearer to a chosen one than to the origin, so that links point many ways.
// Only one copy of a vector is chosen, or a crowd of them would link to nothing else.
std::vector<Neighbour> VectorGraph::choose_diverse(const std::vector<Neighbour>& sorted, std::size_t most) const {
  std::vector<Neighbour> chosen;
  for (const Neighbour candidate : sorted) {
    if (chosen.size() == most) break;
    const auto covers = [&](Neighbour other) {
      return measure(data(candidate.id), other.id).distance < candidate.distance ||
             (other.distance == candidate.distance && vector(other.id) == vector(candidate.id));
    };
    if (std::ranges::none_of(chosen, covers)) chosen.push_back(candidate);
  }
  return chosen;
}

void VectorGraph::link(VectorId from, std::size_t level, VectorId to) {
  list(from, level).push_back(to);
  nodes_[to].sources.push_back(from);
}

void VectorGraph::unlink(VectorId from, std::size_t level, VectorId to) {
  remove_one(list(from, level), to);
  remove_one(nodes_[to].sources, from);
}

void VectorGraph::link_making_room(VectorId from, std::size_t level, VectorId to) {
  if (list(from, level).size() < capacity(level)) return link(from, level, to);
  std::vector<Neighbour> candidates{measure(data(from), to)};
  for (const VectorId id : links(from, level)) candidates.push_back(measure(data(from), id));
  std::sort(candidates.begin(), candidates.end());
  const std::vector<Neighbour> chosen = choose_diverse(candidates, capacity(level));
  const auto is_chosen = [&](VectorId id) { return std::ranges::find(chosen, id, &Neighbour::id) != chosen.end(); };
  for (const Neighbour candidate : candidates) {
    const bool is_last_way_in = nodes_[candidate.id].sources.size() == 1;
    if (candidate.id != to && !is_chosen(candidate.id) && !is_last_way_in) unlink(from, level, candidate.id);
  }
  if (list(from, level).size() == capacity(level)) {
    if (!is_chosen(to)) return;
    unlink(from, level, candidates[candidates.size() - (candidates.back().id == to ? 2 : 1)].id);
  }
  link(from, level, to);
}

VectorId VectorGraph::add_unlinked(std::string_view vector, std::size_t levels) {
  REDOUBT_CHECK(vector.size() == shape_.stored_bytes());
  const auto id = static_cast<VectorId>(size());
  if (levels > this->levels()) entry_ = id;
  nodes_.push_back({.vector = {vector.begin(), vector.end()}});
  nodes_.back().upper.resize(levels - 1);
  return id;
}

bool VectorGraph::restore_link(VectorId from, std::size_t level, VectorId to) {
  const bool possible = to < size() && to != from && level < levels_of(to) &&
                        list(from, level).size() < capacity(level) && !holds(links(from, level), to);
  if (possible) link(from, level, to);
  return possible;
}

VectorId VectorGraph::add(std::string_view vector, std::size_t breadth) {
  if (shape_.links == 0) return add_unlinked(vector, 1);
  std::size_t height = 1;
  while (height < kMostLevels && random_.below(std::max<std::size_t>(shape_.links, 2)) == 0) ++height;
  const VectorId entry = entry_;
  const std::size_t shared_levels = std::min(height, levels());
  const VectorId id = add_unlinked(vector, height);
  if (id == 0) return id;

  Neighbour start = descend(data(id), entry, shared_levels - 1);
  for (std::size_t level = shared_levels; level-- > 0;) {
    const std::vector<Neighbour> near = explore(data(id), start, level, {.count = shape_.links, .breadth = breadth});
    for (const Neighbour neighbour : choose_diverse(near, shape_.links)) {
      link(id, level, neighbour.id);
      link_making_room(neighbour.id, level, id);
    }
    start = near.front();
  }
  return id;
}

// Replaces each path through the node with a link that goes round it.
void VectorGraph::bypass(VectorId id, std::size_t level) {
  const std::vector<VectorId> targets = list(id, level);
  std::vector<VectorId> sources;
  for (const VectorId source : std::vector(nodes_[id].sources)) {
    if (level >= levels_of(source) || !holds(links(source, level), id)) continue;
    unlink(source, level, id);
    sources.push_back(source);
  }
  for (const VectorId target : targets) unlink(id, level, target);

  const auto nearest_of = [&](VectorId origin, const std::vector<VectorId>& others, const auto& are_linked) {
    std::optional<Neighbour> best;
    for (const VectorId other : others) {
      if (other == origin || are_linked(other)) continue;
      if (const Neighbour next = measure(data(origin), other); !best || next < *best) best = next;
    }
    return best;
  };
  std::vector<VectorId> reached;
  for (const VectorId source : sources) {
    const auto target = nearest_of(source, targets, [&](VectorId to) { return holds(links(source, level), to); });
    if (!target) continue;
    link(source, level, target->id);
    reached.push_back(target->id);
  }
  for (const VectorId target : targets) {
    if (holds(reached, target)) continue;
    const auto source = nearest_of(target, sources.empty() ? targets : sources,
                                   [&](VectorId from) { return holds(links(from, level), target); });
    if (source) link_making_room(source->id, level, target);
  }
}

void VectorGraph::renumber_last(VectorId id) {
  const auto last = static_cast<VectorId>(size() - 1);
  for (const VectorId source : nodes_[last].sources) {
    for (std::size_t level = 0; level < levels_of(source); ++level) std::ranges::replace(list(source, level), last, id);
  }
  for (std::size_t level = 0; level < levels_of(last); ++level) {
    for (const VectorId target : links(last, level)) std::ranges::replace(nodes_[target].sources, last, id);
  }
  nodes_[id] = std::move(nodes_[last]);
  if (entry_ == last) entry_ = id;
}

void VectorGraph::erase(VectorId id) {
  if (entry_ == id) {
    // Any neighbour on the highest level that has one is as tall as a node gets.
    entry_ = id == 0 && size() > 1 ? 1 : 0;
    for (std::size_t level = 0; level < levels_of(id); ++level) {
      if (!links(id, level).empty()) entry_ = links(id, level).front();
    }
  }
  for (std::size_t level = 0; level < levels_of(id); ++level) bypass(id, level);
  if (id != size() - 1) renumber_last(id);
  nodes_.pop_back();
  if (size() < nodes_.capacity() / 4) nodes_.shrink_to_fit();
}

}  // namespace redoubt::server
