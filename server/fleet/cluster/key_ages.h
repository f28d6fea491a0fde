// How lately or how often the keys of a slot move were used, so that a full target evicts the cold ones of both groups.
// It travels as the argument of a PING, after the keys that it names, which a release that knows nothing of it ignores.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace redoubt::server {

class AccessClock;
class KeyTable;
class Record;

class KeyAges {
 public:
  explicit KeyAges(const AccessClock& clock) : clock_(clock) {}

  void note(const Record& record);
  std::size_t size() const { return words_.size() / 2; }
  std::string take();  // What was noted since the last call.

  static bool is_encoded_in(std::string_view argument);
  // Does nothing if the two groups measure use in different ways.
  static void apply(std::string_view argument, const KeyTable& table, const AccessClock& clock);

 private:
  const AccessClock& clock_;
  std::vector<std::string> words_;  // Names and figures, in turn.
};

}  // namespace redoubt::server
