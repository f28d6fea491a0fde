// Goes through the keys that start with a prefix, a list at a time, and has this sentinel learn each as a majority
// holds it. A key that it has learnt already costs no round and no disk.
#pragma once

#include "sentinel/store/key_proposer.h"

namespace redoubt::sentinel {

class KeySurvey : public std::enable_shared_from_this<KeySurvey> {
 public:
  enum class Purpose {
    kRead,
    kRewrite,  // Each key is also chosen anew in this era, unless it is deleted. The end of the era ends it.
  };
  struct Parts {
    Io& io;
    const Electorate& electorate;
    KeyRegisters& registers;
    KeyLinks& links;
    KeyProposer& proposer;
  };
  using Done = std::function<void(const Verdict&)>;

  // `done` is never called from inside this, and may destroy the survey.
  KeySurvey(Parts parts, Purpose purpose, std::string prefix, Done done);

  void receive(const SentinelId& from, const KeyList& list);

 private:
  void work();
  void ask();
  void take_lists();
  void settle_more();
  void finish(const Verdict& verdict);

  Parts parts_;
  Purpose purpose_;
  Done done_;
  ListKeys request_;
  Instant deadline_;  // For the next list.
  std::map<SentinelId, KeyList> lists_;
  bool listing_ = true;
  std::optional<std::string> listed_up_to_;  // Nothing once the last list has come.
  std::map<std::string, Ballot> unsettled_;
  std::size_t settling_ = 0;
  Alarm alarm_;
};

}  // namespace redoubt::sentinel
