#include "clusterd/backups/upkeep.h"

#include <algorithm>

#include "clusterd/backups/retention.h"

namespace redoubt::clusterd::backups {
namespace {

Status read_through(const Vault& vault, const std::string& object) {
  const rdb::Source source = TRY(vault.open(object));
  for (std::string room(256 << 10, '\0'); TRY(source(room)) > 0;) {
  }
  return {};
}

std::vector<std::string> objects_of(const Manifest& manifest) {
  std::vector<std::string> objects;
  objects.reserve(manifest.snapshots.size() + 1);
  for (const Snapshot& snapshot : manifest.snapshots) objects.push_back(snapshot.object);
  if (manifest.is_whole()) objects.push_back(fleet_file_name(manifest));
  return objects;
}

std::vector<std::string> objects_of(const Page& page) {
  std::vector<std::string> objects;
  objects.reserve(page.segments.size());
  for (std::size_t i = 0; i < page.segments.size(); ++i) objects.push_back(segment_name(page, i));
  return objects;
}

std::vector<std::string> objects_of(const Archive& archive) {
  std::vector<std::string> objects;
  for (const auto& [id, manifest] : archive.manifests)
    std::ranges::move(objects_of(*manifest), std::back_inserter(objects));
  for (const auto& [id, page] : archive.pages) std::ranges::move(objects_of(*page), std::back_inserter(objects));
  return objects;
}

Status clear_damage(const Vault& vault, Archive& archive, const std::string& object) {
  return archive.damage.erase(object) == 0 ? Status() : vault.store().remove(damage_name(archive.subject.id, object));
}

template <typename Entry>
Status remove_entry(const Vault& vault, Archive& archive, const Entry& entry) {
  for (const std::string& object : objects_of(entry)) TRY(clear_damage(vault, archive, object));
  TRY(vault.store().remove(entry_name(entry)));
  for (const std::string& object : objects_of(entry)) TRY(vault.store().remove(object));
  return {};
}

}  // namespace

Status record_damage(const Vault& vault, const std::string& subject, const std::string& object, const Error& what) {
  return vault.put(damage_name(subject, object), encode_entry(Damage{.object = object, .error = what.message}));
}

Status verify_object(const Vault& vault, Archive& archive, const std::string& object) {
  const Status read = read_through(vault, object);
  if (read) return clear_damage(vault, archive, object);
  if (!blames_object(read.error())) return read;
  const bool is_news = archive.damage.try_emplace(object, read.error().message).second;
  return is_news ? record_damage(vault, archive.subject.id, object, read.error()) : Status();
}

Status verify_manifest(const Vault& vault, Archive& archive, const Manifest& manifest) {
  for (const std::string& object : objects_of(manifest)) TRY(verify_object(vault, archive, object));
  return {};
}

Status find_missing_segments(const Vault& vault, Archive& archive, const Page& page) {
  const std::vector<ObjectInfo> stored = TRY(vault.store().list(data_folder(archive.subject.id) + page.id + "/"));
  for (const std::string& object : objects_of(page)) {
    if (!std::ranges::binary_search(stored, object, {}, &ObjectInfo::name) && !archive.damage.contains(object))
      TRY(verify_object(vault, archive, object));
  }
  return {};
}

Status verify_known_damage(const Vault& vault, Archive& archive) {
  if (archive.damage.empty()) return {};
  const std::vector<std::string> named = objects_of(archive);
  for (const auto& [object, what] : std::map(archive.damage)) {
    const bool matters = std::ranges::count(named, object) > 0;
    TRY(matters ? verify_object(vault, archive, object) : clear_damage(vault, archive, object));
  }
  return {};
}

Status verify_everything(const Vault& vault, Archive& archive) {
  for (const std::string& object : objects_of(archive)) TRY(verify_object(vault, archive, object));
  return {};
}

Status prune(const Vault& vault, Archive& archive, UnixMillis cutoff, const std::set<std::string>& open_pages) {
  Pruning pruning;
  std::set<const Manifest*> verified;
  // Damage to one that is relied on changes the plan.
  for (std::size_t before = SIZE_MAX; std::exchange(before, verified.size()) != verified.size();) {
    pruning = plan_pruning(archive, cutoff, open_pages);
    for (const Manifest* manifest : pruning.manifests.empty() ? std::set<const Manifest*>() : pruning.relied_on) {
      if (verified.insert(manifest).second) TRY(verify_manifest(vault, archive, *manifest));
    }
  }
  for (const Manifest* manifest : pruning.manifests) {
    TRY(remove_entry(vault, archive, *manifest));
    archive.manifests.erase(std::string(manifest->id));
  }
  for (const Page* page : pruning.pages) {
    TRY(remove_entry(vault, archive, *page));
    archive.pages.erase(std::string(page->id));
  }
  return {};
}

Status remove_leftovers(const Vault& vault, const Archive& archive, UnixMillis before) {
  if (!archive.faults.empty()) return {};
  const std::string folder = data_folder(archive.subject.id);
  for (const ObjectInfo& object : TRY(vault.store().list(folder))) {
    const std::string entry = object.name.substr(folder.size(), object.name.find('/', folder.size()) - folder.size());
    if (object.modified < before && !archive.manifests.contains(entry) && !archive.pages.contains(entry))
      TRY(vault.store().remove(object.name));
  }
  return vault.store().clear_unfinished(folder, before);
}

}  // namespace redoubt::clusterd::backups
