// Keeps the views of managed nodes current, at a cost in step with what changed.
// - The nodes of a group that changed hear at once, from every sentinel.
// - The rest of its cluster hears a moment later, from one sentinel, in one message that serves them all.
// - Anything large also comes from that one sentinel, and whole maps are paced.
// - Any sentinel repairs a node whose heartbeats show it behind.
#pragma once

#include "sentinel/nodes/managed_watch.h"
#include "sentinel/options/options.h"
#include "sentinel/views/map_log.h"

namespace redoubt::sentinel {

class ViewFeed {
 public:
  ViewFeed(Io& io, const Store& store, const Options& options);

  // For each topology: first this, then follow() for the groups that changed, then finish().
  void prepare(const Topology& before, const Table<Group>& changed);
  // The watches must last until the next call for that group. The primary's is first.
  void follow(const Group& group, std::vector<ManagedWatch*> watches);
  void forget(const std::string& group);
  void finish();

  // The sentinel that should have sent the last changes may be gone.
  void on_rank_changed();

 private:
  // The nodes of one group.
  struct Audience {
    std::string group;
    std::string cluster;  // That it is in or has left.
    std::vector<ManagedWatch*> watches;
    Version changed{};            // When its own part last did.
    bool needs_own_part = false;  // With every change of the map.
    ControlPtr own;               // A ViewUpdate outside a cluster, and otherwise an OwnPart of some version.
  };
  struct Map {
    explicit Map(ViewFeed& feed);

    MapLog log;
    std::map<std::string, Audience*> audiences;
    std::map<Version, ControlPtr> changes;  // By base, to the present version.
    Alarm broadcast;
    Version announced{};
    std::optional<Version> left_to_another;  // The base of the last broadcast, if this sentinel did not send it.
    Instant announced_at;
  };
  enum class Need { kUsual, kOverdue };

  bool is_sender() const;
  Map* map_of(const Audience& audience);
  Version wanted_by(const Audience& audience);
  void renew(Audience& audience);
  void show(Audience& audience, ManagedWatch& watch, Need need);
  void send(Audience& audience, ManagedWatch& watch);
  const ControlPtr& change_since(Map& map, Version base);
  void on_answer(Audience& audience, ManagedWatch& watch, bool is_first);
  void schedule_broadcast(Map& map, bool is_urgent);
  void broadcast(Map& map);
  void send_whole_maps();

  Io& io_;
  const Store& store_;
  const Options& options_;
  std::map<std::string, Audience> audiences_;
  std::map<std::string, Map> maps_;
  std::set<std::string> unshown_;  // Groups whose own part has changed, though their row may not have.
  std::vector<std::pair<std::string, NodeId>> waiting_for_whole_;
  Alarm pacer_;
};

}  // namespace redoubt::sentinel
