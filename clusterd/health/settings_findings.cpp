#include "clusterd/health/settings_findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>
#include <string>

#include "clusterd/api/json.h"

namespace redoubt::clusterd {
namespace {

using topology::Severity;

using Holder = SettingsCheck::Holder;

std::string name_some(std::span<const std::string> names) {
  constexpr std::size_t kMostNamed = 10;
  if (names.size() <= kMostNamed) return fmt::to_string(fmt::join(names, ", "));
  return fmt::format("{} and {} more", fmt::join(names.first(kMostNamed), ", "), names.size() - kMostNamed);
}

// Who has which value of which setting.
class Comparison {
 public:
  Comparison(const std::vector<Holder>& holders, std::string (*name_of)(const Holder&)) {
    const auto agrees = [&](const Holder& each) { return each.figures->settings == holders.front().figures->settings; };
    if (std::ranges::all_of(holders, agrees)) return;
    for (const Holder& holder : holders) {
      const std::string who = name_of(holder);
      for (const auto& [name, value] : holder.figures->settings) holders_[name][value].push_back(who);
    }
  }

  std::vector<std::string> differing() const {
    std::vector<std::string> names;
    for (const auto& [name, values] : holders_) {
      if (values.size() > 1) names.push_back(name);
    }
    return names;
  }

  std::string describe() const {
    std::vector<std::string> sentences;
    for (const std::string& name : differing()) {
      std::vector<std::string> parts;
      for (const auto& [value, who] : holders_.at(name)) {
        parts.push_back(fmt::format("{} on {}", value.empty() ? "empty" : value, name_some(who)));
      }
      sentences.push_back(fmt::format("{} is {}.", name, fmt::join(parts, "; ")));
    }
    return printable(fmt::to_string(fmt::join(sentences, " ")));
  }

 private:
  std::map<std::string, std::map<std::string, std::vector<std::string>>> holders_;
};

const NodeStats* figures_of(const NodeReport& node) {
  return node.history != nullptr && node.state != NodeState::kDown ? &*node.history->latest : nullptr;
}

void check_node(const topology::Group& group, const topology::Node& node, const NodeStats& figures,
                std::vector<Finding>& findings) {
  const auto who = [&] { return fmt::format("{} of group {}", net::to_string(node.address), group.name); };
  if (figures.refuses_to_join) {
    findings.push_back({"join_refused", Severity::kWarning, fmt::format("{} refuses to join it.", who()),
                        "It was given data after it was found empty, and joining would wipe that.",
                        "Empty it, or remove it from the group and add it again with force.", group.name, node.id});
  }
  if (!figures.settings_error.empty()) {
    findings.push_back({"settings_failed", Severity::kWarning,
                        fmt::format("{} cannot take the group's settings.", who()),
                        printable(fmt::format("It tries again every second. Its error: {}.", figures.settings_error)),
                        "Mend the cause on that node, or change the setting.", group.name, node.id});
  }
  if (!figures.settings_overridden.empty()) {
    findings.push_back({"settings_overridden", Severity::kWarning,
                        fmt::format("{} differs from the group's settings.", who()),
                        printable(fmt::format("CONFIG SET has replaced these until the node restarts: {}.",
                                              figures.settings_overridden)),
                        "Set the value that you want for the group.", group.name, node.id});
  }
}

}  // namespace

void SettingsCheck::add(const GroupReport& report) {
  const topology::Group& group = report.group;
  std::vector<Holder> holders;
  for (const NodeReport& node : report.nodes) {
    const NodeStats* figures = figures_of(node);
    if (figures == nullptr) continue;
    check_node(group, node.node, *figures, found_);
    holders.push_back({&group, &node.node, figures});
    if (node.is_primary && !group.cluster.empty()) primaries_[group.cluster].push_back(holders.back());
  }
  const Comparison nodes(holders, [](const Holder& holder) { return net::to_string(holder.node->address); });
  const std::vector<std::string> names = nodes.differing();
  if (names.empty()) return;
  found_.push_back({"settings_differ", Severity::kWarning,
                    fmt::format("The nodes of group {} differ in {}.", group.name, fmt::join(names, ", ")),
                    nodes.describe() + " A failover would change how the group behaves.",
                    "Set one value for the group, or give the nodes the same config file.", group.name});
}

void SettingsCheck::finish(std::vector<Finding>& findings) {
  std::ranges::move(found_, std::back_inserter(findings));
  for (const auto& [cluster, primaries] : primaries_) {
    const Comparison shards(primaries, [](const Holder& holder) { return holder.group->name; });
    const std::vector<std::string> names = shards.differing();
    if (names.empty()) continue;
    // Groups of different sizes are a fair plan.
    const bool only_size = names == std::vector<std::string>{"maxmemory"};
    findings.push_back({"shard_settings_differ", only_size ? Severity::kInfo : Severity::kWarning,
                        fmt::format("The groups of cluster {} differ in {}.", cluster, fmt::join(names, ", ")),
                        shards.describe() + " How a key is treated depends on its slot.",
                        "Unless that is meant, set one value for the cluster."});
  }
}

}  // namespace redoubt::clusterd
