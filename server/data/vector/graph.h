// Vectors, and a hierarchical navigable small world (HNSW) graph that finds the nearest of them.
// Unlike hnswlib, it filters during a search, and a delete frees the vector's memory.
// - Ids are dense: erasing a vector gives its id to the last one.
// - Each node knows who links to it, so a delete mends the graph at once, in time that does not grow with its size.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "common/base/function_ref.h"
#include "common/base/random.h"
#include "server/data/vector/distance.h"

namespace redoubt::server {

using VectorId = std::uint32_t;

struct Neighbour {
  float distance;
  VectorId id;
  bool operator<(const Neighbour& other) const {
    return distance < other.distance || (distance == other.distance && id < other.id);
  }
};

class VectorGraph {
 public:
  using Filter = FunctionRef<bool(VectorId)>;
  static constexpr std::size_t kMostLinks = 4096;
  static constexpr std::size_t kMostLevels = 16;

  struct Shape {
    Kernel kernel;
    std::size_t bytes;  // As Distance takes it.
    std::size_t links;  // HNSW's M; the lowest level has twice as many. With 0 there is no graph, and searches scan.

    std::size_t stored_bytes() const { return bytes + (kernel == Kernel::kInt8Dot ? sizeof(float) : 0); }
  };
  struct Search {
    std::size_t count;
    std::size_t breadth;  // HNSW's EF.
    const Filter* filter = nullptr;
    std::size_t patience = 0;  // Unless 0, gives up after following this many nodes, perhaps with too few results.
  };

  explicit VectorGraph(Shape shape) : shape_(shape), distance_(fastest_distance(shape.kernel)) {}

  const Shape& shape() const { return shape_; }
  std::size_t size() const { return nodes_.size(); }
  std::size_t memory_usage() const;
  std::string_view vector(VectorId id) const { return {data(id), shape_.stored_bytes()}; }
  double distance(const char* query, VectorId id) const { return distance_(query, data(id), shape_.bytes); }

  VectorId add(std::string_view vector, std::size_t breadth);
  void erase(VectorId id);

  // Nearest first. Without `patience`, there are fewer than `count` only if no more pass the filter.
  std::vector<Neighbour> nearest(const char* query, const Search& search) const;
  std::vector<Neighbour> nearest_exactly(const char* query, std::size_t count, const Filter* filter = nullptr) const;

  std::size_t levels() const { return nodes_.empty() ? 0 : levels_of(entry_); }
  std::size_t levels_of(VectorId id) const { return 1 + nodes_[id].upper.size(); }
  std::span<const VectorId> links(VectorId id, std::size_t level) const;

  // To load a stored graph: every node first, and then the links. False if no graph could have such a link.
  VectorId add_unlinked(std::string_view vector, std::size_t levels);
  bool restore_link(VectorId from, std::size_t level, VectorId to);

 private:
  struct Node {
    std::vector<char> vector;
    std::vector<VectorId> lowest;
    std::vector<std::vector<VectorId>> upper;
    std::vector<VectorId> sources;  // Once for each link to this node, on any level.
  };

  const char* data(VectorId id) const { return nodes_[id].vector.data(); }
  Neighbour measure(const char* query, VectorId id) const { return {static_cast<float>(distance(query, id)), id}; }
  std::vector<VectorId>& list(VectorId id, std::size_t level) {
    return level == 0 ? nodes_[id].lowest : nodes_[id].upper[level - 1];
  }
  std::size_t capacity(std::size_t level) const { return level == 0 ? 2 * shape_.links : shape_.links; }

  Neighbour descend(const char* query, VectorId entry, std::size_t to_level) const;
  std::vector<Neighbour> explore(const char* query, Neighbour start, std::size_t level, const Search& search) const;
  std::vector<Neighbour> choose_diverse(const std::vector<Neighbour>& sorted, std::size_t most) const;
  void link(VectorId from, std::size_t level, VectorId to);
  void unlink(VectorId from, std::size_t level, VectorId to);
  void link_making_room(VectorId from, std::size_t level, VectorId to);
  void bypass(VectorId id, std::size_t level);
  void renumber_last(VectorId id);

  Shape shape_;
  Distance distance_;
  std::vector<Node> nodes_;
  VectorId entry_ = 0;
  Random random_{0};
};

}  // namespace redoubt::server
