#include "clusterd/backups/catalog.h"

#include <algorithm>

namespace redoubt::clusterd::backups {
namespace {

constexpr std::string_view kCatalogRoot = "catalog/";

// Of a name such as "catalog/SUBJECT/KIND-ID". Empty for anything else that someone has put there.
std::pair<std::string, std::string> subject_and_kind(std::string_view name) {
  name.remove_prefix(kCatalogRoot.size());
  const std::size_t slash = name.find('/');
  if (slash == std::string_view::npos) return {};
  const std::string_view kind = name.substr(slash + 1, name.find('-', slash) - slash - 1);
  if (kind != "backup" && kind != "stream" && kind != "damage") return {};
  return {std::string(name.substr(0, slash)), std::string(kind)};
}

template <typename Entry>
Result<Entry> decode_named(const std::string& name, std::string_view text) {
  Result<Entry> entry = decode_entry<Entry>(text);
  if (!entry) return error("object {} cannot be read: {}", name, entry.error().message);
  return entry;
}

// The newest entry has the present name. If none can be read, the id tells.
void name_subject(Archive& archive) {
  const std::string& id = archive.subject.id;
  archive.subject.is_cluster = id.starts_with("cluster-");
  archive.subject.name = id.substr(id.find('-') + 1, id.rfind('-') - id.find('-') - 1);
  if (!archive.pages.empty()) archive.subject = archive.pages.rbegin()->second->subject;
  if (!archive.manifests.empty()) archive.subject = archive.manifests.rbegin()->second->subject;
}

}  // namespace

Result<std::vector<Archive>> Catalog::read_all() { return read_folder(std::string(kCatalogRoot)); }

Result<Archive> Catalog::read(const Subject& subject) {
  std::vector<Archive> archives = TRY(read_folder(catalog_folder(subject.id)));
  if (archives.empty()) archives.emplace_back();
  archives.front().subject = subject;
  return std::move(archives.front());
}

Result<std::vector<Archive>> Catalog::read_folder(const std::string& folder) {
  const std::vector<ObjectInfo> objects = TRY(vault_.store().list(folder));
  std::vector<Archive> archives;
  for (const ObjectInfo& object : objects) {
    const std::string subject = subject_and_kind(object.name).first;
    if (subject.empty()) continue;
    if (archives.empty() || archives.back().subject.id != subject) archives.push_back({.subject = {.id = subject}});
    Archive& archive = archives.back();
    const Result<Entry> entry = fetch(object);
    if (!entry) {
      if (entry.error() == missing_object(object.name)) continue;  // Pruned since the listing.
      if (!blames_object(entry.error()) && !blames_key(entry.error())) return entry.error();
      archive.faults.push_back(entry.error().message);
    } else if (const auto* manifest = std::get_if<std::shared_ptr<const Manifest>>(&*entry)) {
      archive.manifests[(*manifest)->id] = *manifest;
    } else if (const auto* page = std::get_if<std::shared_ptr<const Page>>(&*entry)) {
      archive.pages[(*page)->id] = *page;
    } else {
      archive.damage[std::get<Damage>(*entry).object] = std::get<Damage>(*entry).error;
    }
  }
  std::ranges::for_each(archives, name_subject);
  const std::scoped_lock lock(mutex_);
  for (auto known = known_.lower_bound(folder); known != known_.end() && known->first.starts_with(folder);) {
    known = std::ranges::binary_search(objects, known->first, {}, &ObjectInfo::name) ? std::next(known)
                                                                                     : known_.erase(known);
  }
  return archives;
}

Result<Catalog::Entry> Catalog::fetch(const ObjectInfo& object) {
  std::unique_lock lock(mutex_);
  if (const auto found = known_.find(object.name); found != known_.end() && found->second.first == object.version) {
    return found->second.second;
  }
  lock.unlock();
  const std::string text = TRY(vault_.get(object.name));
  const std::string kind = subject_and_kind(object.name).second;
  Entry entry;
  if (kind == "backup") entry = std::make_shared<const Manifest>(TRY(decode_named<Manifest>(object.name, text)));
  if (kind == "stream") entry = std::make_shared<const Page>(TRY(decode_named<Page>(object.name, text)));
  if (kind == "damage") entry = TRY(decode_named<Damage>(object.name, text));
  lock.lock();
  known_[object.name] = {object.version, entry};
  return entry;
}

}  // namespace redoubt::clusterd::backups
