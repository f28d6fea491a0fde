#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "server/data/vector/graph.h"

namespace redoubt::server {
namespace {

constexpr std::size_t kDimensions = 24;
constexpr std::size_t kBytes = kDimensions * sizeof(float);

template <typename T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

std::string clustered_point(Random& random) {
  Random centre(random.below(12));
  std::vector<float> values(kDimensions);
  for (float& value : values) value = static_cast<float>(2 * centre.fraction() + random.fraction());
  return bytes_of(values);
}

double recall(const VectorGraph& graph, Random& random, const VectorGraph::Filter* filter = nullptr) {
  constexpr int kQueries = 40;
  double hits = 0;
  for (int i = 0; i < kQueries; ++i) {
    const std::string query = clustered_point(random);
    // With patience, a short answer is not made good by a scan.
    const auto found = graph.nearest(query.data(), {.count = 10, .breadth = 30, .filter = filter, .patience = 1 << 20});
    for (const Neighbour truth : graph.nearest_exactly(query.data(), 10, filter)) {
      hits += static_cast<double>(std::ranges::count(found, truth.id, &Neighbour::id));
    }
  }
  return hits / (10 * kQueries);
}

TEST(VectorGraph, KeepsItsRecallWithFiltersAndAfterDeletes) {
  Random random(1);
  VectorGraph graph({Kernel::kFloatL2, kBytes, 12});
  for (int i = 0; i < 2000; ++i) graph.add(clustered_point(random), 60);
  const auto one_in_twenty = [](VectorId id) { return id % 20 == 0; };
  const VectorGraph::Filter filter = one_in_twenty;
  EXPECT_GE(recall(graph, random), 0.95);
  EXPECT_GE(recall(graph, random, &filter), 0.95);
  while (graph.size() > 1000) graph.erase(static_cast<VectorId>(random.below(graph.size())));
  EXPECT_GE(recall(graph, random), 0.95);
  EXPECT_GE(recall(graph, random, &filter), 0.95);
}

TEST(VectorGraph, StaysWellFormedThroughChurn) {
  Random random(2);
  VectorGraph graph({Kernel::kFloatL2, kBytes, 2});
  std::vector<std::string> model;
  const std::string repeated = clustered_point(random);
  for (int step = 0; step < 3000; ++step) {
    if (model.empty() || random.below(100) < (step % 600 < 300 ? 70U : 25U)) {
      graph.add(model.emplace_back(random.below(3) == 0 ? repeated : clustered_point(random)), 8);
    } else {
      const auto id = static_cast<VectorId>(random.below(model.size()));
      graph.erase(id);
      model[id] = model.back();
      model.pop_back();
    }
    if (step % 20 != 0) continue;
    ASSERT_EQ(graph.nearest(repeated.data(), {.count = 20, .breadth = 1}).size(), std::min(model.size(), 20UL));
    VectorGraph copy(graph.shape());
    for (VectorId id = 0; id < model.size(); ++id) {
      ASSERT_EQ(graph.vector(id), model[id]);
      copy.add_unlinked(model[id], graph.levels_of(id));
    }
    for (VectorId id = 0; id < model.size(); ++id) {
      for (std::size_t level = 0; level < graph.levels_of(id); ++level) {
        for (const VectorId to : graph.links(id, level)) ASSERT_TRUE(copy.restore_link(id, level, to));
      }
    }
  }
}

TEST(VectorDistance, EveryKernelGivesTheArithmeticAnswer) {
  constexpr std::size_t kCount = 96;
  Random random(3);
  std::vector<std::int8_t> a(kCount);
  std::vector<std::int8_t> b(kCount);
  double dot = 0;
  double squares = 0;
  double bits = 0;
  for (std::size_t i = 0; i < kCount; ++i) {
    a[i] = static_cast<std::int8_t>(i < 2 ? -127 : static_cast<int>(random.below(255)) - 127);
    b[i] = static_cast<std::int8_t>(i < 2 ? -127 : static_cast<int>(random.below(255)) - 127);
    dot += a[i] * b[i];
    squares += (a[i] - b[i]) * (a[i] - b[i]);
    bits += __builtin_popcount(static_cast<std::uint8_t>(a[i] ^ b[i]));
  }
  const auto as = [](auto zero, const auto& codes) {
    return bytes_of(std::vector<decltype(zero)>(codes.begin(), codes.end()));
  };
  const std::string step = bytes_of(std::vector{0.5F});
  for (const auto choose : {portable_distance, fastest_distance}) {
    EXPECT_EQ(choose(Kernel::kFloatL2)(as(0.F, a).data(), as(0.F, b).data(), 4 * kCount), squares);
    EXPECT_EQ(choose(Kernel::kFloatDot)(as(0.F, a).data(), as(0.F, b).data(), 4 * kCount), 1 - dot);
    EXPECT_EQ(choose(Kernel::kDoubleL2)(as(0., a).data(), as(0., b).data(), 8 * kCount), squares);
    EXPECT_EQ(choose(Kernel::kDoubleDot)(as(0., a).data(), as(0., b).data(), 8 * kCount), 1 - dot);
    EXPECT_EQ(choose(Kernel::kInt8Dot)((bytes_of(a) + step).data(), (bytes_of(b) + step).data(), kCount), 1 - dot / 4);
    EXPECT_EQ(choose(Kernel::kHamming)(bytes_of(a).data(), bytes_of(b).data(), kCount), bits);
  }
}

}  // namespace
}  // namespace redoubt::server
