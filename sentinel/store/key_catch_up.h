// Learns the keys whose rounds this sentinel missed. It asks one voter after another what that one has learnt since it
// was last asked, and fetches the values one at a time.
#pragma once

#include "sentinel/store/key_links.h"
#include "sentinel/store/key_registers.h"

namespace redoubt::sentinel {

class KeyCatchUp {
 public:
  KeyCatchUp(Io& io, const Peers& peers, const Electorate& electorate, KeyRegisters& registers, KeyLinks& links);

  void receive(const SentinelId& from, const KeyMessage& message);
  void hurry();  // There is reason to think that something was missed.
  // When it began the last pass that left it level with a voter, or found that there is none to ask.
  Instant level_at() const { return level_at_; }

 private:
  void ask_next_voter();
  void ask();
  void fetch_next();

  Io& io_;
  const Peers& peers_;
  const Electorate& electorate_;
  KeyRegisters& registers_;
  KeyLinks& links_;
  std::map<SentinelId, KeyCursor> cursors_;
  SentinelId source_;
  bool active_ = false;
  bool hurried_ = false;
  std::uint64_t last_question_;
  std::optional<KeyChanges> changes_;  // Those that are left of the source's last answer.
  Instant began_;
  Instant level_at_;
  Alarm alarm_{io_, [this] { ask_next_voter(); }};
};

}  // namespace redoubt::sentinel
