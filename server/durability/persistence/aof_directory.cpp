#include "server/durability/persistence/aof_directory.h"

#include <fmt/format.h>

#include <algorithm>

#include "server/durability/persistence/draft_file.h"

namespace redoubt::server {

Result<std::vector<std::string>> AofDirectory::survey() {
  manifest_ = {};
  if (!disk_.may_exist(manifest_path())) {
    TRY(check_nothing_is_orphaned());
    return disk_.may_exist(prefix) ? std::vector{prefix} : std::vector<std::string>();
  }
  manifest_ = TRY(aof::read_manifest(disk_, manifest_path()));
  if (manifest_.base) newest_base_ = std::max(newest_base_, manifest_.base->sequence);
  for (const aof::Part& part : manifest_.increments) newest_increment_ = std::max(newest_increment_, part.sequence);
  std::vector<std::string> paths;
  for (const std::string& name : manifest_.files()) paths.push_back(path_of(name));
  return paths;
}

// Starting afresh beside the files of a lost manifest would overwrite them. A crash during the very first rewrite
// leaves less: no base, or the first one with nothing after it.
Status AofDirectory::check_nothing_is_orphaned() const {
  const std::vector<std::string> names = parts_on_disk();
  const auto is_base = [](const std::string& name) { return !name.ends_with(".incr.aof"); };
  const auto shows_use = [&](const std::string& name) {
    return is_base(name) ? !name.starts_with(prefix + ".1.") : size_of_file(disk_, path_of(name)) > 0;
  };
  if (std::ranges::none_of(names, is_base) || std::ranges::none_of(names, shows_use)) return {};
  return error("{} is missing, though {} holds data; restore it, or move the directory away", manifest_path(),
               directory);
}

std::vector<std::string> AofDirectory::parts_on_disk() const {
  std::vector<std::string> names;
  const Result<std::vector<std::string>> listing = disk_.list(directory);
  if (!listing) return names;
  for (const std::string& name : *listing) {
    if (!name.starts_with(prefix + ".")) continue;
    const std::size_t kind = name.find_first_not_of("0123456789", prefix.size() + 1);
    const std::string suffix = name.substr(std::min(kind, name.size()));
    if (suffix == ".base.rdb" || suffix == ".base.aof" || suffix == ".incr.aof") names.push_back(name);
  }
  return names;
}

Status AofDirectory::prepare() {
  TRY(survey());
  if (disk_.may_exist(directory)) return {};
  TRY(disk_.make_directories(directory));
  return disk_.sync_name(directory);
}

Result<Increment> AofDirectory::open_increment(const aof::Part& part, int flags) const {
  std::unique_ptr<File> file = TRY(disk_.open(path_of(part.file), O_WRONLY | O_APPEND | flags));
  return Increment{part, std::move(file)};
}

Result<Increment> AofDirectory::resume_increment() {
  if (!manifest_.increments.empty()) return open_increment(manifest_.increments.back(), 0);
  Increment increment = TRY(create_increment());
  TRY(list(increment));
  return increment;
}

Result<Increment> AofDirectory::create_increment() {
  const std::int64_t sequence = ++newest_increment_;
  return open_increment({fmt::format("{}.{}.incr.aof", prefix, sequence), sequence}, O_CREAT | O_TRUNC);
}

Status AofDirectory::list(const Increment& increment) {
  aof::Manifest longer = manifest_;
  longer.increments.push_back(increment.part);
  return store(std::move(longer));
}

void AofDirectory::discard(const Increment& increment) {
  // Storing the manifest can fail after the new one has taken its place.
  const std::string path = path_of(increment.part.file);
  const Result<std::vector<std::string>> listed = survey();
  if (listed && std::ranges::find(*listed, path) == listed->end()) std::ignore = remove_file(disk_, path);
}

Status AofDirectory::publish_base(DraftFile& draft, bool is_rdb, const std::optional<Increment>& increment) {
  const std::int64_t sequence = ++newest_base_;
  aof::Manifest fresh{.base =
                          aof::Part{fmt::format("{}.{}.base.{}", prefix, sequence, is_rdb ? "rdb" : "aof"), sequence}};
  if (increment) fresh.increments.push_back(increment->part);
  std::vector<std::string> old = manifest_.files();
  TRY(draft.publish(path_of(fresh.base->file)));
  TRY(store(std::move(fresh)));
  std::ranges::move(parts_on_disk(), std::back_inserter(old));
  const std::vector<std::string> kept = manifest_.files();
  for (const std::string& name : old) {
    if (std::ranges::find(kept, name) == kept.end()) std::ignore = remove_file(disk_, path_of(name));
  }
  return {};
}

Status AofDirectory::store(aof::Manifest manifest) {
  TRY(disk_.replace(manifest_path(), to_string(manifest)));
  manifest_ = std::move(manifest);
  return {};
}

std::vector<std::string> AofDirectory::files_on_disk() const {
  std::vector<std::string> paths;
  for (const std::string& name : parts_on_disk()) paths.push_back(path_of(name));
  if (disk_.may_exist(manifest_path())) paths.push_back(manifest_path());
  return paths;
}

std::uint64_t AofDirectory::size() const {
  std::uint64_t bytes = 0;
  for (const std::string& name : manifest_.files()) bytes += size_of_file(disk_, path_of(name));
  return bytes;
}

std::uint64_t AofDirectory::base_size() const {
  return manifest_.base ? size_of_file(disk_, path_of(manifest_.base->file)) : 0;
}

std::string AofDirectory::fingerprint() const {
  if (has_manifest()) return fmt::format("{} {}", fmt::join(manifest_.files(), " "), size());
  return disk_.may_exist(prefix) ? fmt::format("{} {}", prefix, size_of_file(disk_, prefix)) : "";
}

}  // namespace redoubt::server
