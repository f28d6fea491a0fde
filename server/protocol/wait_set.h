// The replicas whose confirmations a `sync` primary waits for, within one epoch. No clock, socket or disk.
// It always contains every replica that the topology records as in sync, or that a request still under way could add.
#pragma once

#include <cstddef>
#include <optional>
#include <variant>
#include <vector>

#include "common/topology/group_changes.h"

namespace redoubt::server {

class WaitSet {
 public:
  using Request = std::variant<topology::AddInSync, topology::DropInSync>;

  struct Entry {
    topology::Member member;
    bool recorded = false;
    bool wanted = true;
    topology::ReplOffset confirmed{};
    topology::ReplOffset entry_marker{};              // To be confirmed before the record is asked for.
    std::optional<topology::Revision> add_asked_for;  // The revision that the latest add was conditional on.
  };

  void see(const topology::Group& group);
  // `marker` must be written in the same step, so that no reply can leave between the two.
  void begin_waiting(const topology::Member& member, topology::ReplOffset marker);
  // Confirmations never go back, except that a replica whose link is lost starts again from nothing.
  void confirm(const topology::Member& member, topology::ReplOffset offset);
  void forget_confirmations(const topology::Member& member);
  // An unwanted replica is still waited for, until it is certain to be out of the record.
  void set_wanted(const topology::Member& member, bool wanted);
  // What to ask of the sentinels at the revision last seen. An add counts as sent from here on.
  std::optional<Request> next_request(const topology::Group& group);

  bool all_confirmed(topology::ReplOffset marker) const;
  bool contains(const topology::NodeId& node) const;
  std::size_t recorded() const;
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  Entry* find(const topology::Member& member);
  bool may_be_recorded(const Entry& entry) const;
  void check_contains_record();

  std::vector<Entry> entries_;
  std::vector<topology::Member> record_;  // The in-sync set as last seen, without the primary.
  topology::Revision revision_{};
};

}  // namespace redoubt::server
