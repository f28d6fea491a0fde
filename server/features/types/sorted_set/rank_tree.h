// Members in order of score, then name: a B+ tree whose branches count what lies beneath them, so that finding the
// rank of a member, or the member at a rank, takes logarithmic time.
// - It does not own the members. A member's score must not change while it is in the tree.
// - Beside each pointer is the score rounded to a float. Rounding keeps order, so a search follows a pointer, and
//   misses the cache, only where the floats tie.
// - A branch's entry for a child names the first member beneath that child.
// - No node is empty, except a root leaf. Any change invalidates iterators.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "common/base/function_ref.h"
#include "common/base/prefetch.h"
#include "server/features/types/sorted_set/scored_member.h"

namespace redoubt::server {

class RankTree {
  static constexpr std::size_t kFanout = 62;  // A leaf fills the allocator's 768-byte class.

  struct Node {
    std::uint32_t size = 0;
    std::uint32_t height = 0;  // 0 for a leaf.
    Node* previous = nullptr;  // Neighbours of the same height.
    Node* next = nullptr;
    float hints[kFanout];
    ScoredMember* members[kFanout];
  };
  struct Branch;
  struct Path;

 public:
  class Iterator {
   public:
    ScoredMember& operator*() const { return *leaf_->members[index_]; }
    // Either step may leave the tree, after which the iterator must not be used.
    void operator++() {
      if (++index_ < leaf_->size) return;
      leaf_ = leaf_->next;
      index_ = 0;
    }
    void operator--() {
      if (index_-- > 0) return;
      leaf_ = leaf_->previous;
      index_ = leaf_ == nullptr ? 0 : leaf_->size - 1;
    }
    // Starts to fetch the member `distance` places away, if this leaf holds it.
    void prefetch(std::ptrdiff_t distance) const {
      const std::size_t index = index_ + static_cast<std::size_t>(distance);
      if (index < leaf_->size) prefetch_memory(leaf_->members[index]);
    }

   private:
    friend class RankTree;
    Iterator(const Node* leaf, std::size_t index) : leaf_(leaf), index_(index) {}
    const Node* leaf_;
    std::size_t index_;
  };

  RankTree();
  RankTree(const RankTree&) = delete;
  RankTree& operator=(const RankTree&) = delete;
  ~RankTree();

  std::size_t size() const { return size_; }
  std::size_t allocated_bytes() const { return allocated_bytes_; }

  Iterator at(std::size_t rank) const;
  std::size_t rank_of(const ScoredMember& member) const;
  // How many members have a score below `score`, or, if `or_equal`, no higher.
  std::size_t count_below(double score, bool or_equal) const;
  // The same by name alone, which is meaningful only while all scores are equal.
  std::size_t count_below(std::string_view name, bool or_equal) const;

  void insert(ScoredMember& member);
  void erase(const ScoredMember& member);
  // Hands each member to `removed` once the tree no longer points at it.
  void erase_ranks(std::size_t first, std::size_t count, FunctionRef<void(ScoredMember&)> removed);

 private:
  template <typename Leads>
  Path descend(Leads leads) const;
  Path path_past(const ScoredMember& member) const;
  Path path_to_rank(std::size_t rank) const;

  Node* new_node(std::uint32_t height);
  void delete_node(Node* node);
  void split_child(Branch& parent, std::size_t index, std::size_t keep);
  void make_room(const Path& path);
  void erase_run(const Path& path, std::size_t count);
  void rebalance_child(Branch& parent, std::size_t index);

  static void move_entries(Node& from, std::size_t first, std::size_t count, Node& to, std::size_t at);
  static void open_gap(Node& node, std::size_t at, std::size_t count);
  static void close_gap(Node& node, std::size_t at, std::size_t count);
  static void transfer(Node& from, std::size_t first, std::size_t count, Node& to, std::size_t at);
  static void name_first_member(Branch& parent, std::size_t index);
  static void describe_child(Branch& parent, std::size_t index);

  std::size_t size_ = 0;
  std::size_t allocated_bytes_ = 0;
  Node* root_;
};

}  // namespace redoubt::server
