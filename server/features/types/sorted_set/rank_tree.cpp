#include "server/features/types/sorted_set/rank_tree.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "common/base/check.h"

namespace redoubt::server {

struct RankTree::Branch : Node {
  std::size_t counts[kFanout];
  Node* children[kFanout];
};

// The way from the root to a position in a leaf. Steps are indexed by height.
struct RankTree::Path {
  struct Step {
    Node* node;
    std::size_t index;
    Branch& branch() const { return *static_cast<Branch*>(node); }
  };
  Step steps[16];
  std::size_t top;

  std::size_t rank() const {
    std::size_t rank = steps[0].index;
    for (std::size_t height = 1; height <= top; ++height) {
      const std::size_t* const counts = steps[height].branch().counts;
      rank = std::accumulate(counts, counts + steps[height].index, rank);
    }
    return rank;
  }
};

namespace {

float hint_of(double score) { return static_cast<float>(score); }

// How many of a node's entries come first, where `leads_tie` judges those whose hint equals `hint`.
template <typename Node, typename LeadsTie>
std::size_t count_leading(const Node& node, float hint, LeadsTie leads_tie) {
  // Reading every hint in order has no branch to mispredict, and lets the cache lines load side by side.
  std::size_t below = 0;
  for (std::size_t i = 0; i < node.size; ++i) below += node.hints[i] < hint;
  std::size_t tied_end = below;
  while (tied_end < node.size && node.hints[tied_end] == hint) ++tied_end;
  return static_cast<std::size_t>(std::partition_point(node.members + below, node.members + tied_end, leads_tie) -
                                  node.members);
}

}  // namespace

RankTree::RankTree() : root_(new_node(0)) {}

RankTree::~RankTree() {
  for (Node* leftmost = root_; leftmost != nullptr;) {
    Node* node = leftmost;
    leftmost = node->height == 0 ? nullptr : static_cast<Branch*>(node)->children[0];
    while (node != nullptr) {
      Node* const next = node->next;
      delete_node(node);
      node = next;
    }
  }
}

RankTree::Node* RankTree::new_node(std::uint32_t height) {
  Node* const node = height == 0 ? new Node : new Branch;
  node->height = height;
  allocated_bytes_ += height == 0 ? sizeof(Node) : sizeof(Branch);
  return node;
}

void RankTree::delete_node(Node* node) {
  if (node->previous != nullptr) node->previous->next = node->next;
  if (node->next != nullptr) node->next->previous = node->previous;
  allocated_bytes_ -= node->height == 0 ? sizeof(Node) : sizeof(Branch);
  node->height == 0 ? delete node : delete static_cast<Branch*>(node);
}

// `leads` says how many of a node's entries come before the wanted position.
template <typename Leads>
RankTree::Path RankTree::descend(Leads leads) const {
  Path path;
  path.top = root_->height;
  Node* node = root_;
  for (std::size_t height = path.top; height > 0; --height) {
    const std::size_t index = std::max<std::size_t>(leads(*node), 1) - 1;
    path.steps[height] = {node, index};
    node = static_cast<Branch*>(node)->children[index];
  }
  path.steps[0] = {node, leads(*node)};
  return path;
}

RankTree::Path RankTree::path_past(const ScoredMember& member) const {
  return descend([&](const Node& node) {
    return count_leading(node, hint_of(member.score), [&](const ScoredMember* other) {
      return other == &member || other->precedes(member.score, member.name());
    });
  });
}

RankTree::Path RankTree::path_to_rank(std::size_t rank) const {
  REDOUBT_CHECK(rank < size_);
  return descend([&](const Node& node) {
    if (node.height == 0) return rank;
    const std::size_t* const counts = static_cast<const Branch&>(node).counts;
    std::size_t index = 0;
    for (; rank >= counts[index]; ++index) rank -= counts[index];
    return index + 1;
  });
}

RankTree::Iterator RankTree::at(std::size_t rank) const {
  const Path::Step step = path_to_rank(rank).steps[0];
  return {step.node, step.index};
}

std::size_t RankTree::rank_of(const ScoredMember& member) const { return path_past(member).rank() - 1; }

std::size_t RankTree::count_below(double score, bool or_equal) const {
  const auto leads = [&](const ScoredMember* other) { return or_equal ? other->score <= score : other->score < score; };
  return descend([&](const Node& node) { return count_leading(node, hint_of(score), leads); }).rank();
}

std::size_t RankTree::count_below(std::string_view name, bool or_equal) const {
  const auto leads = [&](const ScoredMember* other) { return or_equal ? other->name() <= name : other->name() < name; };
  const auto count = [&](const Node& node) {
    return static_cast<std::size_t>(std::partition_point(node.members, node.members + node.size, leads) - node.members);
  };
  return descend(count).rank();
}

void RankTree::move_entries(Node& from, std::size_t first, std::size_t count, Node& to, std::size_t at) {
  const auto move = [&]<typename Entry>(const Entry* source, Entry* target) {
    std::memmove(target + at, source + first, count * sizeof(Entry));
  };
  move(from.hints, to.hints);
  move(from.members, to.members);
  if (from.height == 0) return;
  move(static_cast<Branch&>(from).counts, static_cast<Branch&>(to).counts);
  move(static_cast<Branch&>(from).children, static_cast<Branch&>(to).children);
}

void RankTree::open_gap(Node& node, std::size_t at, std::size_t count) {
  move_entries(node, at, node.size - at, node, at + count);
  node.size += static_cast<std::uint32_t>(count);
}

void RankTree::close_gap(Node& node, std::size_t at, std::size_t count) {
  move_entries(node, at + count, node.size - at - count, node, at);
  node.size -= static_cast<std::uint32_t>(count);
}

void RankTree::transfer(Node& from, std::size_t first, std::size_t count, Node& to, std::size_t at) {
  open_gap(to, at, count);
  move_entries(from, first, count, to, at);
  close_gap(from, first, count);
}

void RankTree::name_first_member(Branch& parent, std::size_t index) {
  parent.hints[index] = parent.children[index]->hints[0];
  parent.members[index] = parent.children[index]->members[0];
}

void RankTree::describe_child(Branch& parent, std::size_t index) {
  name_first_member(parent, index);
  const Node& child = *parent.children[index];
  parent.counts[index] = child.size;
  if (child.height == 0) return;
  const std::size_t* const counts = static_cast<const Branch&>(child).counts;
  parent.counts[index] = std::accumulate(counts, counts + child.size, std::size_t{0});
}

void RankTree::split_child(Branch& parent, std::size_t index, std::size_t keep) {
  Node& left = *parent.children[index];
  Node& right = *new_node(left.height);
  right.previous = &left;
  right.next = left.next;
  if (left.next != nullptr) left.next->previous = &right;
  left.next = &right;
  transfer(left, keep, left.size - keep, right, 0);
  open_gap(parent, index + 1, 1);
  parent.children[index + 1] = &right;
  describe_child(parent, index);
  describe_child(parent, index + 1);
}

// Splits the highest of the full nodes that stand directly above one another from the path's leaf up.
void RankTree::make_room(const Path& path) {
  std::size_t height = 0;
  while (height < path.top && path.steps[height + 1].node->size == kFanout) ++height;
  const auto [node, index] = path.steps[height];

  // Scores often only rise, or only fall. An uneven split at the tree's edge then leaves full nodes behind.
  std::size_t keep = kFanout / 2;
  if (node->next == nullptr && index >= kFanout - 1) keep = kFanout - 2;
  if (node->previous == nullptr && index == 0) keep = 2;

  if (height < path.top) return split_child(path.steps[height + 1].branch(), path.steps[height + 1].index, keep);
  auto& root = *static_cast<Branch*>(new_node(root_->height + 1));
  root.size = 1;
  root.children[0] = root_;
  root_ = &root;
  split_child(root, 0, keep);
}

void RankTree::insert(ScoredMember& member) {
  Path path = path_past(member);
  while (path.steps[0].node->size == kFanout) {
    make_room(path);
    path = path_past(member);
  }
  const auto [leaf, index] = path.steps[0];
  open_gap(*leaf, index, 1);
  leaf->hints[index] = hint_of(member.score);
  leaf->members[index] = &member;
  for (std::size_t height = 1; height <= path.top; ++height) {
    const Path::Step step = path.steps[height];
    ++step.branch().counts[step.index];
    if (index == 0) name_first_member(step.branch(), step.index);
  }
  ++size_;
}

// Merges a small child with a neighbour, or evens the two out.
void RankTree::rebalance_child(Branch& parent, std::size_t index) {
  const std::size_t pair = index == 0 ? 0 : index - 1;
  Node& left = *parent.children[pair];
  Node& right = *parent.children[pair + 1];
  const std::size_t total = left.size + right.size;
  const std::size_t left_share = total <= kFanout ? total : total / 2;
  if (left.size < left_share) {
    transfer(right, 0, left_share - left.size, left, left.size);
  } else {
    transfer(left, left_share, left.size - left_share, right, 0);
  }
  describe_child(parent, pair);
  if (right.size > 0) return describe_child(parent, pair + 1);
  delete_node(&right);
  close_gap(parent, pair + 1, 1);
}

// Every branch has two children or more, so a child that shrinks always has a neighbour.
void RankTree::erase_run(const Path& path, std::size_t count) {
  close_gap(*path.steps[0].node, path.steps[0].index, count);
  size_ -= count;
  for (std::size_t height = 1; height <= path.top; ++height) {
    Branch& parent = path.steps[height].branch();
    const std::size_t index = path.steps[height].index;
    parent.counts[index] -= count;
    parent.children[index]->size < kFanout / 3 ? rebalance_child(parent, index) : name_first_member(parent, index);
  }
  if (root_->height > 0 && root_->size == 1)
    delete_node(std::exchange(root_, static_cast<Branch*>(root_)->children[0]));
}

void RankTree::erase(const ScoredMember& member) {
  Path path = path_past(member);
  auto& [leaf, index] = path.steps[0];
  REDOUBT_CHECK(index > 0);
  REDOUBT_CHECK(leaf->members[index - 1] == &member);
  --index;
  erase_run(path, 1);
}

void RankTree::erase_ranks(std::size_t first, std::size_t count, FunctionRef<void(ScoredMember&)> removed) {
  while (count > 0) {
    const Path path = path_to_rank(first);
    const auto [leaf, index] = path.steps[0];
    const std::size_t run = std::min(count, leaf->size - index);
    ScoredMember* members[kFanout];
    std::copy_n(leaf->members + index, run, members);
    erase_run(path, run);
    for (std::size_t i = 0; i < run; ++i) removed(*members[i]);
    count -= run;
  }
}

}  // namespace redoubt::server
