#include "clusterd/jobs/safeguards.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "clusterd/fleet/fleet.h"
#include "clusterd/fleet/gather.h"
#include "clusterd/fleet/node_links.h"

namespace redoubt::clusterd {
namespace {

using control::Keeping;
using Answer = std::optional<Keeping>;

constexpr Millis kPatience{250};

Status compare(const topology::JobStep& step, const Safeguards& source, const Safeguards& target) {
  if (source.durability == topology::Durability::kSync && target.durability == topology::Durability::kAsync) {
    return error("group {} is sync, and group {} is async", step.source, step.target);
  }
  if (source.keeps.empty() || target.keeps.empty()) return {};
  const auto had = std::ranges::minmax(source.keeps);
  const auto gets = std::ranges::minmax(target.keeps);
  if (gets.min < had.min) {
    return error("every node of group {} keeps {}{}, and a node of group {} keeps {}", step.source,
                 had.min == had.max ? "" : "at least ", describe_keeping(had.min), step.target,
                 describe_keeping(gets.min));
  }
  if (gets.max < had.max) {
    return error("a node of group {} keeps {}, and none of group {} does", step.source, describe_keeping(had.max),
                 step.target);
  }
  return {};
}

// The node itself knows of a setting that changed a moment ago. For one that is slow, its last heartbeat speaks.
void ask(net::EventLoop& loop, const Fleet& fleet, NodeLinks& links, const topology::Node& node,
         std::function<void(Answer)> done) {
  const control::ObservedNode* seen = fleet.observed(node.id);
  const Answer heard = seen != nullptr && seen->status ? seen->status->keeps : std::nullopt;
  const auto timer = std::make_shared<net::Timer>(loop);
  const auto once = [waiting = std::make_shared<std::function<void(Answer)>>(std::move(done))](Answer answer) {
    if (*waiting) std::exchange(*waiting, nullptr)(answer);
  };
  timer->after(kPatience, [once, heard] { once(heard); });
  links.send(node.address, {"CLUSTER", "KEEPS"}, [once, heard, timer](const Result<resp::Value>& reply) {
    const bool known = reply && reply->integer >= 0 && reply->integer <= static_cast<int>(Keeping::kSyncedLog);
    once(known ? Answer(static_cast<Keeping>(reply->integer)) : heard);
  });
}

}  // namespace

std::string_view describe_keeping(Keeping keeps) {
  constexpr std::string_view kWords[] = {"no files", "only snapshots", "an AOF without `appendfsync always`",
                                         "an AOF with `appendfsync always`"};
  return kWords[static_cast<std::size_t>(keeps)];
}

Status check_not_weaker(std::span<const topology::JobStep> steps, const SafeguardsByGroup& groups) {
  for (const topology::JobStep& step : steps) TRY(compare(step, groups.at(step.source), groups.at(step.target)));
  return {};
}

void survey_safeguards(net::EventLoop& loop, const Fleet& fleet, NodeLinks& links,
                       std::span<const topology::JobStep> steps, std::function<void(SafeguardsByGroup)> done) {
  SafeguardsByGroup groups;
  std::vector<std::pair<std::string, topology::Node>> nodes;
  for (const topology::JobStep& step : steps) {
    for (const std::string& name : {step.source, step.target}) {
      const topology::Group& group = *fleet.topology().groups.find(name);
      if (!groups.emplace(name, Safeguards{group.settings.durability}).second) continue;
      for (const topology::Node& node : group.nodes) nodes.emplace_back(name, node);
    }
  }
  gather<Answer>(
      nodes.size(),
      [&](std::size_t i, auto answered) { ask(loop, fleet, links, nodes[i].second, std::move(answered)); },
      [groups, nodes, done = std::move(done)](const std::vector<Answer>& answers) mutable {
        for (std::size_t i = 0; i < nodes.size(); ++i) {
          if (answers[i]) groups[nodes[i].first].keeps.push_back(*answers[i]);
        }
        done(std::move(groups));
      });
}

}  // namespace redoubt::clusterd
