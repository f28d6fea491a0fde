#include "common/topology/map_change.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "common/base/crypto.h"

namespace redoubt::topology {
namespace {

static_assert(kMostNodes <= 64, "a Standing has one bit for each node");

std::uint64_t digest_of_text(std::string_view text) { return std::stoull(sha1_hex(text).substr(0, 16), nullptr, 16); }

bool follows(const NodeView& held, const MapChange& change) {
  return held.digest != 0 && held.group && held.cluster && held.fleet == change.fleet &&
         held.cluster->name == change.cluster.name && change.base <= held.version && held.version <= change.version;
}

// A move does not show in a standing, and a group that is not a shard has none.
bool own_part_is_current(const NodeView& held, const MapChange& change) {
  const std::string& name = held.group->name;
  const auto standing = std::ranges::find(change.standings, name, &Standing::group);
  return held.moves.empty() && !held.group->cluster.empty() && std::ranges::count(change.departed, name) == 0 &&
         (standing == change.standings.end() || standing->at <= held.version);
}

bool change_outlines(Table<Group>& outlines, std::uint64_t& digest, const MapChange& change) {
  const auto drop = [&](const std::string& name) {
    if (const Group* old = outlines.find(name)) digest -= digest_of(*old);
    outlines.erase(name);
  };
  const auto put = [&](Group outline) {
    drop(outline.name);
    digest += digest_of(outline);
    outlines.put(std::move(outline));
  };
  for (const std::string& name : change.departed) drop(name);
  for (const Group& outline : change.outlines) put(outline);
  for (const Standing& standing : change.standings) {
    if (change.outlines.find(standing.group) != nullptr) continue;
    const Group* old = outlines.find(standing.group);
    std::optional<Group> outline = old != nullptr ? with_standing(*old, standing) : std::nullopt;
    if (!outline) return false;
    if (*outline != *old) put(std::move(*outline));
  }
  return true;
}

void change_shards(std::vector<Shard>& shards, std::uint64_t& digest, const MapChange& change) {
  if (change.departed.empty() && change.cluster.shards.empty()) return;
  const std::set<std::string_view> departed(change.departed.begin(), change.departed.end());
  std::erase_if(shards, [&](const Shard& shard) {
    if (departed.contains(shard.group)) digest -= digest_of(shard);
    return departed.contains(shard.group);
  });
  std::map<std::string_view, const Shard*> unplaced;
  for (const Shard& shard : change.cluster.shards) {
    unplaced[shard.group] = &shard;
    digest += digest_of(shard);
  }
  for (Shard& shard : shards) {
    const auto changed = unplaced.extract(shard.group);
    if (!changed) continue;
    digest -= digest_of(shard);
    shard = *changed.mapped();
  }
  for (const Shard& shard : change.cluster.shards) {
    if (unplaced.contains(shard.group)) shards.push_back(shard);
  }
}

}  // namespace

Standing standing_of(const Group& outline, Version at) {
  Standing standing{.group = outline.name, .at = at, .epoch = outline.epoch, .handoff = outline.handoff};
  for (std::size_t i = 0; i < std::min(outline.nodes.size(), kMostNodes); ++i) {
    if (outline.nodes[i].id == outline.primary.node) standing.primary = i;
    if (outline.is_in_sync(outline.nodes[i].member())) standing.in_sync |= 1ULL << i;
  }
  return standing;
}

std::optional<Group> with_standing(Group outline, const Standing& standing) {
  if (standing.primary >= outline.nodes.size()) return std::nullopt;
  outline.epoch = standing.epoch;
  outline.primary = outline.nodes[standing.primary].member();
  outline.handoff = standing.handoff;
  outline.in_sync.clear();
  for (std::size_t i = 0; i < std::min(outline.nodes.size(), kMostNodes); ++i) {
    if ((standing.in_sync >> i & 1) != 0) outline.in_sync.push_back(outline.nodes[i].member());
  }
  return outline;
}

// Of the fields that routing reads, by name, so that a release which adds a field still agrees with this one.
std::uint64_t digest_of(const Group& outline) {
  std::string text =
      fmt::format("{} {} {} {} {} {} {}", outline.name, number(outline.created), number(outline.epoch),
                  number(outline.handoff), outline.is_sync(), outline.primary.node.text, outline.primary.run.text);
  for (const Node& node : outline.nodes) {
    text += fmt::format(" {} {} {} {} {} {}", node.id.text, node.run.text, to_string(node.address),
                        to_string(node.client_address()), node.maintenance, outline.is_in_sync(node.member()));
  }
  return digest_of_text(text);
}

std::uint64_t digest_of(const Shard& shard) { return digest_of_text(shard.group + ':' + to_string(shard.slots)); }

std::optional<NodeView> changed_view(const NodeView* held, const MapChange& change, const OwnPart* own) {
  const bool is_whole = change.base == Version{};
  if (own != nullptr && own->version != change.version) own = nullptr;
  if (!is_whole && (held == nullptr || !follows(*held, change))) return std::nullopt;
  if (own == nullptr && (is_whole || !own_part_is_current(*held, change))) return std::nullopt;

  NodeView view{.fleet = change.fleet,
                .version = change.version,
                .voters = change.voters,
                .group = own != nullptr ? own->group : *held->group,
                .cluster = change.cluster,
                .format = change.format};
  if (own != nullptr) view.moves = own->moves;
  view.cluster->shards.clear();
  if (!is_whole) {
    view.cluster->shards = held->cluster->shards;
    view.others = held->others;
    if (!held->group->cluster.empty()) view.others.put(outline_of(*held->group));
    view.digest = held->digest;
  }
  if (!change_outlines(view.others, view.digest, change)) return std::nullopt;
  change_shards(view.cluster->shards, view.digest, change);
  if (!is_whole && view.digest != change.digest) return std::nullopt;
  view.others.erase(view.group->name);
  return view;
}

}  // namespace redoubt::topology
