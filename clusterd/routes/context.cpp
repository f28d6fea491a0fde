#include "clusterd/routes/context.h"

#include "clusterd/api/changes.h"
#include "clusterd/backups/backups.h"
#include "clusterd/placement/mender.h"
#include "clusterd/routes/job_views.h"
#include "clusterd/sources/keeper.h"

namespace redoubt::clusterd {

namespace {

// An id or an address, parsed once for a search of many groups.
class NodeName {
 public:
  explicit NodeName(const std::string& text) : address_(net::parse_address(text)), id_{text} {}
  const topology::Node* find_in(const topology::Group& group) const {
    return address_ ? group.find(*address_) : group.find(id_);
  }

 private:
  Result<net::Address> address_;
  topology::NodeId id_;
};

}  // namespace

const topology::Node* find_node(const topology::Group& group, const std::string& id_or_address) {
  return NodeName(id_or_address).find_in(group);
}

Problem no_such_cluster(std::string_view name) {
  return not_found(fmt::format("there is no cluster named '{}'", printable(name)));
}

FleetState Context::state() const {
  return {fleet.topology(),  fleet.observations(), monitor.histories(), fleet.stale_reason(),
          renewer.reports(), &mender.outlook(),    &keeper.statuses(),  &backups.outlook()};
}

Result<const topology::Group*, Problem> Context::group(const std::string& name) const {
  const topology::Group* found = fleet.topology().groups.find(name);
  if (found == nullptr) return not_found(fmt::format("There is no group named '{}'.", name));
  return found;
}

Result<NodePlace, Problem> Context::node(const std::string& id_or_address) const {
  const NodeName name(id_or_address);
  for (const topology::Group& each : fleet.topology().groups) {
    if (const topology::Node* found = name.find_in(each)) return NodePlace{&each, found};
  }
  return not_found(fmt::format("No group has a node {}.", id_or_address));
}

Result<const topology::Cluster*, Problem> Context::cluster_of(const Call& call) const {
  const topology::Cluster* cluster = fleet.topology().clusters.find(call.parameter("name"));
  if (cluster == nullptr) return no_such_cluster(call.parameter("name"));
  return cluster;
}

std::vector<const topology::Group*> Context::groups_of(const topology::Cluster& cluster) const {
  std::vector<const topology::Group*> groups;
  for (const topology::Shard& shard : cluster.shards) {
    if (const topology::Group* group = fleet.topology().groups.find(shard.group)) groups.push_back(group);
  }
  return groups;
}

Outcome Context::change(const CallPtr& call, topology::Change change, const std::vector<std::string>& effects,
                        std::function<void()> then) const {
  if (call->dry_run()) {
    TRY(preview_change(fleet, change));
    call->reply_effects(effects);
  } else {
    propose_change(fleet, call, std::move(change), std::move(then));
  }
  return {};
}

json::object Context::show_job(const topology::Job& job) const {
  return job_json(fleet.topology(), job, job.is_backup_work() ? backups.progress(job) : jobs.progress(job));
}

void Context::reply_job(Call& call, const topology::JobId& id) const {
  const topology::Job* job = fleet.topology().jobs.find(id);
  if (job == nullptr) return call.fail(not_found(fmt::format("there is no job {}", printable(id.text))));
  call.reply(show_job(*job));
}

}  // namespace redoubt::clusterd
