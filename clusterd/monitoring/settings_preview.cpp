#include "clusterd/monitoring/settings_preview.h"

#include <memory>
#include <utility>

#include "clusterd/fleet/fleet.h"
#include "clusterd/fleet/gather.h"
#include "clusterd/fleet/node_links.h"
#include "clusterd/monitoring/replies.h"
#include "common/topology/settings_changes.h"

namespace redoubt::clusterd {
namespace {

constexpr Seconds kMoment{1};

Result<SettingsPreview> read_preview(const net::Address& address, const Result<resp::Value>& reply) {
  if (!reply) return reply.error();
  if (reply->items.size() != 3) return error("its answer made no sense");
  return SettingsPreview{net::to_string(address), read_settings(reply->items[0]), read_settings(reply->items[1]),
                         parse_info(reply->items[2].text)};
}

Status check_group(const SettingsPreviews& previews, const net::Address& primary) {
  const SettingsPreview* holder = find_holder(previews, primary);
  for (const Result<SettingsPreview>& node : previews) {
    if (node && holder != nullptr) TRY(check_holds(*node, *holder));
  }
  return {};
}

}  // namespace

topology::NodeSettings settings_of(const topology::Topology& topology, const topology::Group& group) {
  return settings_in_force(group, topology.clusters.find(group.cluster));
}

std::vector<std::string> settings_command(std::string subcommand, const topology::NodeSettings& settings) {
  std::vector<std::string> command{"REDOUBT", std::move(subcommand)};
  for (const auto& [name, value] : settings) command.insert(command.end(), {name, value});
  return command;
}

std::vector<net::Address> live_nodes(const Fleet& fleet, const topology::Group& group) {
  std::vector<net::Address> addresses;
  for (const topology::Node& node : group.nodes) {
    const control::ObservedNode* seen = fleet.observed(node.id);
    if (seen != nullptr && !seen->reachable && !seen->suspicions.empty() && !fleet.stale()) continue;
    addresses.insert(node.id == group.primary.node ? addresses.begin() : addresses.end(), node.address);
  }
  return addresses;
}

void preview_settings(NodeLinks& links, const std::vector<net::Address>& nodes, const topology::NodeSettings& settings,
                      std::function<void(SettingsPreviews)> done) {
  const auto ask = [&](std::size_t i, const std::function<void(Result<SettingsPreview>)>& answered) {
    links.send(
        nodes[i], settings_command("PREVIEW", settings),
        [answered, address = nodes[i]](const Result<resp::Value>& reply) { answered(read_preview(address, reply)); });
  };
  gather<Result<SettingsPreview>>(nodes.size(), ask, std::move(done));
}

void preview_settings_briefly(net::EventLoop& loop, NodeLinks& links, const std::vector<net::Address>& nodes,
                              const topology::NodeSettings& settings, std::function<void(SettingsPreviews)> done) {
  using Answered = std::function<void(Result<SettingsPreview>)>;
  const auto ask = [&](std::size_t i, Answered answered) {
    const auto once = [waiting =
                           std::make_shared<Answered>(std::move(answered))](const Result<SettingsPreview>& preview) {
      if (*waiting) std::exchange(*waiting, nullptr)(preview);
    };
    const auto timer = std::make_shared<net::Timer>(loop);
    timer->after(kMoment, [once, keep = timer] { once(error("it does not answer")); });
    preview_settings(links, {nodes[i]}, settings, [once](const SettingsPreviews& one) { once(one.front()); });
  };
  gather<Result<SettingsPreview>>(nodes.size(), ask, std::move(done));
}

const SettingsPreview* find_holder(const SettingsPreviews& previews, const net::Address& primary) {
  const SettingsPreview* fullest = nullptr;
  for (const Result<SettingsPreview>& node : previews) {
    if (!node || node->figures.loading) continue;
    // A primary that has restarted is the primary only in name, and may be empty.
    if (node->address == net::to_string(primary) && node->figures.keys > 0) return &*node;
    if (fullest == nullptr || node->figures.keys > fullest->figures.keys) fullest = &*node;
  }
  return fullest;
}

void vet_for_cluster(net::EventLoop& loop, const Fleet& fleet, NodeLinks& links, const std::vector<std::string>& groups,
                     const std::string& cluster, std::function<void(Outcome)> done) {
  const auto vet = [&](std::size_t i, const std::function<void(Status)>& answered) {
    topology::Group group = *fleet.topology().groups.find(groups[i]);
    group.cluster = cluster;
    if (const topology::Cluster* existing = fleet.topology().clusters.find(cluster)) {
      take_cluster_settings(group, *existing);
    }
    preview_settings_briefly(loop, links, live_nodes(fleet, group), settings_of(fleet.topology(), group),
                             [answered, primary = group.primary_node().address](const SettingsPreviews& previews) {
                               answered(check_group(previews, primary));
                             });
  };
  gather<Status>(groups.size(), vet, [groups, done = std::move(done)](const std::vector<Status>& verdicts) {
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if (!verdicts[i]) return done(conflict(fmt::format("In group {}, {}.", groups[i], verdicts[i].error().message)));
    }
    done({});
  });
}

}  // namespace redoubt::clusterd
