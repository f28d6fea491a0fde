// Serves the links on which nodes announce themselves. A node that is in no group is a spare; a member that is
// somewhere new is passed on. Spares are kept only in memory, since they announce themselves to every sentinel.
#pragma once

#include <list>
#include <map>

#include "sentinel/groups/group_watch.h"

namespace redoubt::sentinel {

class NodeLocator;

class Spares {
 public:
  static constexpr std::size_t kMostSpares = 30'000;
  static constexpr Millis kSilence{3500};  // A spare speaks every second.
  static constexpr Seconds kMemory{3600};  // For how long one is listed after its last word.

  Spares(GroupServices& services, NodeLocator& locator, std::function<void()> on_change);

  void accept(LinkId link, const control::Identity& peer, std::string remote_host);
  void on_members_changed();
  std::vector<control::ObservedSpare> observe() const;

 private:
  struct Caller {
    Caller(Spares& owner, Member proved, std::string host);
    Channel channel;
    std::list<Caller>::iterator place;
    Member member;
    std::string remote_host;
    Instant heard_at;
    std::optional<control::Announce> said;
    ControlPtr voters_told;
    bool is_listed = false;  // It counts among the links of a Spare.
  };
  struct Spare {
    control::Announce said;
    Instant heard_at;
    std::size_t links = 0;
    RunId copy;  // The last other run that was named in the log.
  };

  void receive(Caller& caller, const Arrival& arrival);
  void hear(Caller& caller, bool is_news);
  void list(Caller& caller, bool is_news);
  void unlist(Caller& caller);
  void dismiss_if_removed(Caller& caller);
  void close(Caller& caller);
  void sweep();

  GroupServices& services_;
  Io& io_;
  NodeLocator& locator_;
  std::function<void()> on_change_;
  std::list<Caller> callers_;
  std::map<NodeId, Spare> spares_;
  Alarm sweeper_{io_, [this] { sweep(); }};
};

}  // namespace redoubt::sentinel
