#include "tests/sim/checks/linearizability.h"

#include <algorithm>
#include <set>
#include <utility>

namespace redoubt::sim {
namespace {

class Search {
 public:
  explicit Search(std::vector<Operation> history) : history_(std::move(history)), placed_(history_.size()) {}

  bool completes(Value value) {
    std::uint64_t deadline = Operation::kNever;
    std::vector<std::size_t> fitting;
    for (std::size_t i = 0; i < history_.size() && history_[i].called <= deadline; ++i) {
      if (placed_[i]) continue;
      deadline = std::min(deadline, history_[i].returned);
      if (history_[i].answered() && history_[i].seen != value) continue;
      // A read that fits now changes nothing, so no other choice can do better.
      if (!history_[i].written) return completes_after(i, value);
      fitting.push_back(i);
    }
    if (deadline == Operation::kNever) return true;
    if (dead_ends_.contains({placed_, value})) return false;
    if (std::ranges::any_of(fitting, [&](std::size_t i) { return completes_after(i, *history_[i].written); }))
      return true;
    dead_ends_.emplace(placed_, value);
    return false;
  }

 private:
  bool completes_after(std::size_t next, Value value) {
    // An unanswered write is of use only if what follows sees it, so two in a row are never needed.
    const bool blind = !history_[next].answered();
    if (blind && !is_awaited(value)) return false;
    placed_[next] = true;
    const bool complete = completes(value);
    placed_[next] = false;
    return complete;
  }

  bool is_awaited(Value value) const {
    std::uint64_t deadline = Operation::kNever;
    for (std::size_t i = 0; i < history_.size() && history_[i].called <= deadline; ++i) {
      if (placed_[i] || !history_[i].answered()) continue;
      if (history_[i].seen == value) return true;
      deadline = std::min(deadline, history_[i].returned);
    }
    return false;
  }

  std::vector<Operation> history_;
  std::vector<bool> placed_;
  std::set<std::pair<std::vector<bool>, Value>> dead_ends_;
};

}  // namespace

bool is_linearizable(std::vector<Operation> history) {
  std::erase_if(history, [](const Operation& operation) { return !operation.answered() && !operation.written; });
  std::ranges::sort(history, {}, &Operation::called);
  return Search(std::move(history)).completes(0);
}

}  // namespace redoubt::sim
