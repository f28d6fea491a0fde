#include "clusterd/backups/archive.h"

#include <fmt/chrono.h>

#include <algorithm>

#include "common/base/crypto.h"
#include "common/topology/json.h"

namespace redoubt::clusterd::backups {
namespace {

UnixMillis time_of(const Snapshot& snapshot) { return snapshot.opening.at; }

bool is_plausible(UnixMillis time) { return time >= UnixMillis() && time < UnixMillis(std::chrono::years(8000)); }

bool makes_sense(const Damage&) { return true; }

bool makes_sense(const Manifest& manifest) {
  return !manifest.snapshots.empty() && std::ranges::all_of(manifest.snapshots, is_plausible, time_of);
}

bool makes_sense(const Page& page) {
  return !page.claims.empty() && is_plausible(page.from) && is_plausible(page.to) &&
         std::ranges::all_of(page.claims, is_plausible, &ClaimsChange::at) &&
         std::ranges::all_of(page.segments, is_plausible, &Segment::through) &&
         std::ranges::is_sorted(page.segments, {}, &Segment::end);
}

}  // namespace

Subject subject_of(const topology::Topology& topology, const topology::Group& group) {
  const topology::Cluster* cluster = topology.clusters.find(group.cluster);
  const std::string& name = cluster != nullptr ? cluster->name : group.lasting_name();
  const topology::GroupId unique =
      topology::group_id(topology.fleet, name, cluster != nullptr ? cluster->created : group.created);
  std::string plain = name;
  std::ranges::replace_if(plain, [](char c) { return c == ':' || c == '@'; }, '_');
  return {
      fmt::format("{}-{}-{}", cluster != nullptr ? "cluster" : "group", plain, sha256_hex(unique.text).substr(0, 12)),
      cluster != nullptr ? cluster->name : group.name, cluster != nullptr, topology.fleet};
}

std::vector<const topology::Group*> groups_of_whole(const topology::Topology& topology, const std::string& group,
                                                    const std::string& cluster) {
  std::vector<const topology::Group*> groups;
  if (const topology::Cluster* found = topology.clusters.find(cluster)) {
    for (const topology::Shard& shard : found->shards) groups.push_back(topology.groups.find(shard.group));
  } else if (const topology::Group* alone = topology.groups.find(group); alone != nullptr && alone->cluster.empty()) {
    groups.push_back(alone);
  }
  return groups;
}

bool speaks_for(const backup::Claims& claims, const Subject& subject) { return claims.cluster == subject.cluster(); }

SlotSet Manifest::unclaimed() const {
  SlotSet claimed;
  for (const Snapshot& each : snapshots) {
    const backup::Claims& claims = each.opening.claims;
    if (speaks_for(claims, subject)) claimed = std::move(claimed) | claims.owned | claims.arrived;
  }
  return SlotSet::all() - claimed;
}

UnixMillis Manifest::at() const { return time_of(*std::ranges::max_element(snapshots, {}, time_of)); }
Millis Manifest::spread() const { return at() - time_of(*std::ranges::min_element(snapshots, {}, time_of)); }

std::uint64_t Manifest::keys() const {
  std::map<topology::GroupId, std::uint64_t> by_group;  // A group has two snapshots if slots came to it meanwhile.
  for (const Snapshot& each : snapshots) by_group[each.opening.claims.group] = each.opening.keys;
  std::uint64_t sum = 0;
  for (const auto& [group, count] : by_group) sum += count;
  return sum;
}

std::uint64_t Manifest::bytes() const {
  std::uint64_t sum = 0;
  for (const Snapshot& each : snapshots) sum += each.bytes;
  return sum;
}

bool Archive::is_intact(const Manifest& manifest) const {
  return std::ranges::none_of(manifest.snapshots, [&](const Snapshot& each) { return damage.contains(each.object); });
}

const Manifest* Archive::newest_good_backup() const {
  const Manifest* newest = nullptr;
  for (const auto& [id, manifest] : manifests) {
    if (!manifest->is_whole() || !is_intact(*manifest)) continue;
    if (newest == nullptr || manifest->at() > newest->at()) newest = manifest.get();
  }
  return newest;
}

const Page* Archive::newest_page_of(const topology::GroupId& group) const {
  const Page* newest = nullptr;
  for (const auto& [id, page] : pages) {
    if (page->group == group && (newest == nullptr || page->to >= newest->to)) newest = page.get();
  }
  return newest;
}

std::vector<std::string> Archive::problems() const {
  std::vector<std::string> all = faults;
  for (const auto& [object, what] : damage) all.push_back(what);
  return all;
}

std::string new_entry_id(UnixMillis now, const std::string& random) {
  return fmt::format("{:%Y%m%dT%H%M%S}.{:03}Z-{}", fmt::gmtime(count_of(now) / 1000), count_of(now) % 1000, random);
}

std::string catalog_folder(const std::string& subject) { return fmt::format("catalog/{}/", subject); }
std::string data_folder(const std::string& subject) { return fmt::format("data/{}/", subject); }
std::string entry_name(const Manifest& manifest) {
  return catalog_folder(manifest.subject.id) + "backup-" + manifest.id;
}
std::string entry_name(const Page& page) { return catalog_folder(page.subject.id) + "stream-" + page.id; }

std::string damage_name(const std::string& subject, const std::string& object) {
  return catalog_folder(subject) + "damage-" + sha256_hex(object).substr(0, 32);
}

std::string snapshot_name(const Manifest& manifest, std::size_t number) {
  return fmt::format("{}{}/{}.snapshot", data_folder(manifest.subject.id), manifest.id, number);
}

std::string fleet_file_name(const Manifest& manifest) {
  return data_folder(manifest.subject.id) + manifest.id + "/fleet";
}

std::string segment_name(const Page& page, std::size_t segment) {
  return fmt::format("{}{}/{}.segment", data_folder(page.subject.id), page.id, segment);
}

template <typename Entry>
std::string encode_entry(const Entry& entry) {
  return redoubt::json::encode(entry);
}

template <typename Entry>
Result<Entry> decode_entry(std::string_view text) {
  Entry entry = TRY(redoubt::json::decode<Entry>(text));
  if (entry.format != kCatalogFormat) {
    return error("it is in format {}, and this release reads format {}", entry.format, kCatalogFormat);
  }
  if (!makes_sense(entry)) return error("its contents make no sense");
  return entry;
}

template std::string encode_entry(const Manifest&);
template std::string encode_entry(const Page&);
template std::string encode_entry(const Damage&);
template Result<Manifest> decode_entry(std::string_view);
template Result<Page> decode_entry(std::string_view);
template Result<Damage> decode_entry(std::string_view);

}  // namespace redoubt::clusterd::backups
