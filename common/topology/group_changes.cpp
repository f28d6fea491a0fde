// Groups, their settings and their nodes. Changes of primary are in epoch_changes.cpp.
#include "common/topology/group_changes.h"
#include "common/topology/backup_changes.h"

#include <fmt/format.h>

#include <boost/json/serialize.hpp>

#include "common/topology/job_lifecycle.h"
#include "common/topology/setting_table.h"
#include "common/topology/settings_changes.h"
#include "common/topology/source_changes.h"

namespace redoubt::topology {
namespace {

constexpr std::size_t kMostGroups = 10'000;

Verdict check_priority(int priority) {
  if (priority < 0) return invalid("priority", "a priority cannot be negative");
  return {};
}

// `group` is a row of `topology`.
Verdict admit(const Topology& topology, Group& group, const Node& node) {
  if (node.id.empty() || node.address.port == 0) return invalid("nodes", "a node needs an id and an address");
  TRY(check_priority(node.priority));
  if (group.nodes.size() == kMostNodes) return invalid("nodes", "a group has at most {} nodes", kMostNodes);
  for (const Group& other : topology.groups) {
    for (const Node& taken : other.nodes) {
      if (taken.id != node.id && taken.address != node.address) continue;
      return conflict("the node at {} is already in group '{}'", to_string(node.address), other.name);
    }
  }
  group.nodes.push_back(node);
  return {};
}

Result<Node*, Refusal> node_in(Group& group, const NodeId& id) {
  Node* node = group.find(id);
  if (node == nullptr) return not_found("group '{}' has no node {}", group.name, id.text);
  return node;
}

Result<Group*, Refusal> group_at_revision(Draft& draft, const std::string& name, Epoch epoch, Revision revision) {
  Group* group = TRY(draft.edit_group(name, epoch));
  if (group->revision != revision) return stale("the in-sync set of '{}' has changed since", name);
  return group;
}

bool drop_from_set(Group& group, const NodeId& node) {
  group.revision = successor(group.revision);
  return std::erase_if(group.in_sync, [&](const Member& member) { return member.node == node; }) > 0;
}

Event event_of(const Group& group, EventKind kind, std::string message, NodeId node = {}) {
  return {.kind = kind,
          .message = std::move(message),
          .group = group.name,
          .cluster = group.cluster,
          .node = std::move(node),
          .epoch = group.epoch};
}

void record(Draft& draft, const Group& group, EventKind kind, std::string message, NodeId node = {},
            Severity severity = Severity::kInfo) {
  Event event = event_of(group, kind, std::move(message), std::move(node));
  event.severity = severity;
  draft.record(std::move(event));
}

void record_changes(Draft& draft, Event event, Alterations changes) {
  if (changes.empty()) return;
  event.changes = std::move(changes);
  draft.record(std::move(event));
}

Alterations setting_changes(const Topology& topology, const Group& before, const Group& after) {
  const auto text = [&](const GroupSetting& setting, const Group& group) {
    const boost::json::value value = setting.shown(topology, group);
    const bool is_default = setting.in_force != nullptr && setting.member.get(group.settings) != value;
    return (value.is_string() ? std::string(value.get_string()) : boost::json::serialize(value)) +
           (is_default ? " (the default)" : "");
  };
  Alterations changes;
  for (const GroupSetting& setting : group_settings()) {
    note_change(changes, setting.name, text(setting, before), text(setting, after));
  }
  if (!after.stock) return changes;
  if (before.stock->user != after.stock->user) changes.push_back({"auth_user"});
  if (before.stock->password != after.stock->password || before.stock->sealed != after.stock->sealed) {
    changes.push_back({"auth_pass"});
  }
  return changes;
}

}  // namespace

Verdict edit(Draft& draft, const CreateGroup& change) {
  TRY(check_name(change.name));
  if (draft.groups.find(change.name) != nullptr) return conflict("a group named '{}' exists", change.name);
  if (draft.groups.size() >= kMostGroups) return conflict("a fleet has at most {} groups", kMostGroups);
  if (change.nodes.empty()) return invalid("nodes", "a group needs at least one node");
  // An older sentinel would keep the address and the login alone.
  if (change.source && *change.source != OutsideSource{change.source->address, change.source->login}) {
    TRY(draft.check_upgraded());
  }
  const Member primary = change.nodes.front().member();
  draft.groups.put({.name = change.name,
                    .epoch = Epoch{1},
                    .primary = primary,
                    .in_sync = {primary},
                    .revision = Revision{1},
                    .settings = change.settings,
                    .source = change.source,
                    .stock = change.stock,
                    .created = draft.is_upgraded() ? draft.version : Version{}});
  Group& group = *draft.groups.edit(change.name);
  for (const Node& node : change.nodes) TRY(admit(draft, group, node));
  TRY(check_settings(draft, group));
  record(draft, group, "group_created",
         fmt::format("Group {} was created, with {} as its primary.", group.name, to_string(group.nodes[0].address)));
  if (!change.node_settings.empty()) TRY(edit(draft, ChangeNodeSettings{change.name, "", change.node_settings}));
  if (change.backup) TRY(edit(draft, SetBackup{change.name, "", change.backup}));
  return {};
}

Verdict edit(Draft& draft, const DeleteGroup& change) {
  Group* group = TRY(draft.edit_group(change.group));
  if (!group->cluster.empty()) {
    return conflict("group '{}' is in cluster '{}': remove it from there first", group->name, group->cluster);
  }
  TRY(check_not_in_transfer(*group));
  if (change.force != true) TRY(check_no_fences(*group));
  abort_switchover(draft, *group, "the group was deleted");
  record(draft, *group, "group_deleted", fmt::format("Group {} was deleted.", group->name));
  draft.groups.erase(change.group);
  settle_steps_of(draft, change.group);
  return {};
}

Verdict edit(Draft& draft, const ConfigureGroup& change) {
  Group* group = TRY(draft.edit_group(change.group));
  const Group before = *group;
  GroupSettings& settings = group->settings;
  if (change.durability && change.durability != settings.durability) {
    abort_switchover(draft, *group, "the group's durability changed");
    // A replica that lacks writes which were acknowledged under `sync` must not become eligible.
    for (Node& node : group->nodes) {
      const bool is_behind = node.id != group->primary.node && !group->is_in_sync(node.member());
      node.out_of_touch = change.durability == Durability::kAsync && is_behind && draft.is_upgraded();
    }
    group->in_sync = {group->primary};
    group->revision = successor(group->revision);
  }
  apply_settings(settings, change);
  if (change.auth_user || change.auth_pass) {
    if (!group->stock) return invalid("auth_pass", "managed nodes are reached with the fleet secret, not a password");
    if (!change.sealed_pass.empty()) TRY(draft.check_upgraded());
    if (change.auth_user) group->stock->user = *change.auth_user;
    if (change.auth_pass) {
      group->stock->password = *change.auth_pass;
      group->stock->sealed = change.sealed_pass;
    }
  }
  TRY(check_settings(draft, *group));
  const Alterations changes = setting_changes(draft, before, *group);
  const std::string message = fmt::format("The settings of group {} were changed: {}.", group->name, describe(changes));
  record_changes(draft, event_of(*group, "group_configured", message), changes);
  return {};
}

Verdict edit(Draft& draft, const AddNode& change) {
  Group* group = TRY(draft.edit_group(change.group));
  TRY(admit(draft, *group, change.node));
  const Node* old = change.node.replaces ? group->find(*change.node.replaces) : nullptr;
  record(draft, *group, "node_added",
         fmt::format("{} joined group {}{}.", to_string(change.node.address), group->name,
                     old != nullptr ? ", to replace " + to_string(old->address) : ""),
         change.node.id);
  return {};
}

Verdict edit(Draft& draft, const RemoveNode& change) {
  Group* group = TRY(draft.edit_group(change.group));
  const std::string address = to_string(TRY(node_in(*group, change.node))->address);
  if (group->primary.node == change.node) {
    return conflict("{} is the primary of '{}': switch over first", address, group->name);
  }
  if (group->switchover && group->switchover->target.node == change.node) {
    abort_switchover(draft, *group, "its target was removed");
  }
  std::erase_if(group->nodes, [&](const Node& node) { return node.id == change.node; });
  if (std::cmp_greater(group->settings.min_in_sync, group->size())) {
    return conflict("group '{}' needs {} nodes in sync: lower min_in_sync first", group->name, group->min_in_sync());
  }
  std::string heir;
  for (Node& node : group->nodes) {
    if (node.replaces != change.node) continue;
    node.replaces.reset();
    heir = fmt::format(", and {} has its place", to_string(node.address));
  }
  drop_from_set(*group, change.node);
  record(draft, *group, "node_removed", fmt::format("{} left group {}{}.", address, group->name, heir), change.node);
  settle_steps_of(draft, change.group);
  return {};
}

Verdict edit(Draft& draft, const ConfigureNode& change) {
  Group* group = TRY(draft.edit_group(change.group));
  Node* node = TRY(node_in(*group, change.node));
  const Node before = *node;
  node->priority = change.priority.value_or(node->priority);
  node->maintenance = change.maintenance.value_or(node->maintenance);
  TRY(check_priority(node->priority));
  Alterations changes;
  note_change(changes, "priority", fmt::to_string(before.priority), fmt::to_string(node->priority));
  note_change(changes, "maintenance", fmt::to_string(before.maintenance), fmt::to_string(node->maintenance));
  const std::string message =
      fmt::format("The settings of {} were changed: {}.", to_string(node->address), describe(changes));
  record_changes(draft, event_of(*group, "node_configured", message, node->id), std::move(changes));
  return {};
}

Verdict edit(Draft& draft, const RecordRun& change) {
  Group* group = TRY(draft.edit_group(change.group));
  Node* node = group->find(change.was.node);
  if (node == nullptr || node->run != change.was.run) return stale("another run of that node has been recorded since");
  const bool replaced = change.now.node != change.was.node;
  if (replaced && draft.group_of(change.now.node) != nullptr) return conflict("that node is already in a group");
  if (group->switchover && group->switchover->target == change.was && change.now != change.was) {
    abort_switchover(draft, *group, "its target restarted");
  }
  if (replaced && group->primary.node == change.was.node) {
    std::ranges::replace(group->in_sync, group->primary, Member{change.now.node, group->primary.run});
    group->primary.node = change.now.node;
  }
  // A stock server is monitored before its run is known.
  if (group->primary == change.was && change.was.run.empty()) group->in_sync = {group->primary = change.now};
  if (replaced) rename_in_steps(draft, *group, change.was.node, change.now.node);
  node->id = change.now.node;
  node->run = change.now.run;
  node->announced = change.announced;
  if (change.was == change.now || change.was.run.empty()) return {};
  record(draft, *group, replaced ? EventKind("node_replaced") : EventKind("node_restarted"),
         fmt::format("{} {}.", to_string(node->address),
                     replaced ? "came back blank or on another directory, with a new id" : "restarted"),
         node->id, Severity::kWarning);
  return {};
}

Verdict edit(Draft& draft, const AddInSync& change) {
  Group* group = TRY(group_at_revision(draft, change.group, change.epoch, change.revision));
  if (!group->is_sync()) return conflict("group '{}' is not sync", group->name);
  const Node* node = TRY(node_in(*group, change.member.node));
  if (node->run != change.member.run) return stale("that is not the node's recorded run");
  if (node->id == group->primary.node) return conflict("the primary is always in sync");
  drop_from_set(*group, node->id);
  group->in_sync.push_back(change.member);
  record(draft, *group, "replica_in_sync", fmt::format("{} is in sync.", to_string(node->address)), node->id);
  return {};
}

Verdict edit(Draft& draft, const DropInSync& change) {
  Group* group = TRY(group_at_revision(draft, change.group, change.epoch, change.revision));
  if (change.node == group->primary.node) return conflict("the primary is always in sync");
  if (!drop_from_set(*group, change.node)) return {};
  if (group->switchover && group->switchover->target.node == change.node) {
    abort_switchover(draft, *group, "its target fell out of sync");
  }
  const Node* node = group->find(change.node);
  record(draft, *group, "replica_out_of_sync",
         fmt::format("{} is no longer in sync{}.", node != nullptr ? to_string(node->address) : change.node.text,
                     change.reason ? ": " + *change.reason : ""),
         change.node, Severity::kWarning);
  return {};
}

Verdict edit(Draft& draft, const RecordTouch& change) {
  TRY(draft.check_upgraded());
  Group* group = TRY(draft.edit_group(change.group, change.epoch));
  Node* node = TRY(node_in(*group, change.node));
  if (group->is_sync() || node->out_of_touch == change.out_of_touch) return stale("that is on record");
  node->out_of_touch = change.out_of_touch;
  const std::string address = to_string(node->address);
  if (change.out_of_touch) {
    record(draft, *group, "replica_out_of_sync", fmt::format("{} has long been out of touch.", address), node->id,
           Severity::kWarning);
  } else {
    record(draft, *group, "replica_in_sync", fmt::format("{} has caught up.", address), node->id);
  }
  return {};
}

}  // namespace redoubt::topology
