// What clients saw of the keys, and whether one copy of the data could have shown it.
//
// Each key is a list that writes only append to, each a token of its own, and each operation returns the whole list.
// The history is then linearizable if every list extends all those that were returned before it was asked for, and
// concurrent lists extend each other one way or the other. A list that fails this has lost something. That is allowed
// only if a possible loss was announced which covers the one or the other.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/topology/ids.h"

namespace redoubt::sim {

enum class Moment : std::uint64_t {};  // Orders calls, returns and announcements.
constexpr std::size_t kTokenBytes = 6;

std::string token_of(std::size_t number);
std::vector<std::string_view> tokens_in(std::string_view list);

// Who answered.
struct GroupEpoch {
  topology::GroupId group;
  topology::Epoch epoch{};
};

struct Observation {
  std::size_t key = 0;
  std::string list;
  Moment called{};
  Moment returned{};
  GroupEpoch answered_in;
};

// Whatever the group held before this epoch may be gone, and its earlier primaries may still answer.
struct AnnouncedLoss {
  GroupEpoch before;
  std::set<std::size_t> keys;  // Those that the group owned.
  Moment at{};
};

class History {
 public:
  Moment next_moment() { return Moment{++moments_}; }
  void announce(AnnouncedLoss loss) { losses_.push_back(std::move(loss)); }
  bool has_losses() const { return !losses_.empty(); }
  bool covers(const GroupEpoch& epoch) const;  // An announced loss does.
  bool may_be_lost(const Observation& seen) const;

  // Each of these returns what is wrong, or nothing.
  std::optional<std::string> add(Observation seen);
  std::optional<std::string> refuse(std::size_t key, std::string token);  // Its write did not run.

 private:
  std::uint64_t moments_ = 0;
  std::map<std::size_t, std::vector<Observation>> observations_;
  std::set<std::string, std::less<>> refused_;
  std::vector<AnnouncedLoss> losses_;
};

}  // namespace redoubt::sim
