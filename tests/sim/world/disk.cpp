#include "tests/sim/world/disk.h"

#include <algorithm>
#include <cerrno>
#include <set>

#include "common/base/split.h"

namespace redoubt::sim {
namespace {

constexpr Micros kLongestNameChange{60};
constexpr std::size_t kSectorBytes = 512;

// Without "." parts. The root is "".
std::string plain(const std::string& path) {
  std::string result;
  for (const std::string_view part : split(path, '/')) {
    if (!part.empty() && part != ".") result.append(result.empty() ? "" : "/").append(part);
  }
  return result;
}

std::string parent_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "" : path.substr(0, slash);
}

Error failure(int code, const std::string& what) {
  errno = code;
  return errno_error(what);
}

void apply_to_names(const auto& change, auto& names) {
  for (const auto& [path, inode] : change) {
    inode ? void(names[path] = inode) : void(names.erase(path));
  }
}

}  // namespace

class VirtualDisk::OpenFile final : public File {
 public:
  OpenFile(VirtualDisk& disk, std::string path, std::shared_ptr<Inode> inode, bool appends)
      : disk_(disk), path_(std::move(path)), inode_(std::move(inode)), appends_(appends) {}

  Result<std::size_t> read(std::span<char> room) override {
    const std::size_t count = inode_->bytes.copy(room.data(), room.size(), std::min(offset_, size()));
    offset_ += count;
    return count;
  }

  Status view(FunctionRef<Status(std::string_view)> visit) override { return visit(std::string(inode_->bytes)); }

  Result<std::size_t> write_some(std::string_view bytes) override {
    disk_.await_turn({});
    if (appends_) offset_ = size();
    if (is_full() && offset_ + bytes.size() > size()) {
      // The file's last block may have a little room.
      bytes = bytes.substr(0, (kSectorBytes - size() % kSectorBytes) % kSectorBytes);
      if (bytes.empty()) return failure(ENOSPC, "write failed");
    }
    store(std::exchange(offset_, offset_ + bytes.size()), bytes);
    return bytes.size();
  }

  Status write_at(std::uint64_t offset, std::string_view bytes) override {
    disk_.await_turn({});
    if (is_full() && offset + bytes.size() > size()) return failure(ENOSPC, "cannot write " + path_);
    store(offset, bytes);
    overwrites_ = true;
    return {};
  }

  void rewind() override { offset_ = 0; }
  std::uint64_t size() const override { return inode_->bytes.size(); }

  Status truncate(std::uint64_t length) override {
    disk_.await_turn(kLongestNameChange);
    inode_->bytes.resize(length);
    inode_->was_cut = true;
    return {};
  }

  // What another thread writes meanwhile is not covered.
  Status sync() override {
    std::string covered = inode_->bytes;
    const std::uint64_t turn = ++inode_->syncs_begun;
    TRY(disk_.await_sync(path_));
    const bool forgets = (disk_.forgets_appends && appends_) || (disk_.forgets_overwrites && overwrites_);
    if (!forgets && turn > inode_->sync_done) {
      inode_->synced = std::move(covered);
      inode_->sync_done = turn;
    }
    return {};
  }

  Status sync_data() override { return sync(); }
  void start_writeback(std::uint64_t) override {}
  Status await_writeback(std::uint64_t) override {
    disk_.await_turn(disk_.longest_sync);
    return {};
  }
  bool is_abandoned() override { return inode_.use_count() == 1; }
  bool try_lock() override { return true; }
  int descriptor() const override { return -1; }

 private:
  bool is_full() const { return disk_.world_.now() < disk_.full_until; }

  void store(std::uint64_t offset, std::string_view bytes) {
    inode_->bytes.resize(std::max(size(), offset + bytes.size()));
    inode_->bytes.replace(offset, bytes.size(), bytes);
  }

  VirtualDisk& disk_;
  std::string path_;
  std::shared_ptr<Inode> inode_;
  bool appends_;
  bool overwrites_ = false;
  std::uint64_t offset_ = 0;
};

Result<std::unique_ptr<File>> VirtualDisk::open(const std::string& given, int flags, unsigned) {
  const std::string path = plain(given);
  const bool creates = (flags & O_CREAT) != 0;
  const std::string what = (creates ? "cannot create " : "cannot open ") + given;
  if (creates) await_turn(kLongestNameChange);
  if (names_.contains(path)) {
    if ((flags & O_EXCL) != 0) return failure(EEXIST, what);
  } else {
    if (!creates || !may_exist(parent_of(path))) return failure(ENOENT, what);
    if (world_.now() < full_until && world_.chance(0.5)) return failure(ENOSPC, what);
    change_names({{path, new_inode(false)}});
  }
  const std::shared_ptr<Inode>& inode = names_.at(path);
  if ((flags & O_TRUNC) != 0 && !inode->bytes.empty()) {
    inode->bytes.clear();
    inode->was_cut = true;
  }
  return std::unique_ptr<File>(std::make_unique<OpenFile>(*this, given, inode, (flags & O_APPEND) != 0));
}

Result<std::unique_ptr<File>> VirtualDisk::open_nameless() {
  return std::unique_ptr<File>(std::make_unique<OpenFile>(*this, "a temporary file", new_inode(false), false));
}

std::optional<FileStatus> VirtualDisk::status(const std::string& given) const {
  const std::string path = plain(given);
  if (path.empty()) return FileStatus{.is_directory = true};
  const auto found = names_.find(path);
  if (found == names_.end()) return std::nullopt;
  return FileStatus{found->second->bytes.size(), found->second->number, found->second->is_directory};
}

Result<std::vector<std::string>> VirtualDisk::list(const std::string& given) const {
  const std::string directory = plain(given);
  if (!status(directory).value_or(FileStatus()).is_directory) return failure(ENOENT, "cannot list " + given);
  std::vector<std::string> found;
  for (const auto& [path, inode] : names_) {
    if (parent_of(path) == directory) found.push_back(path.substr(path.rfind('/') + 1));
  }
  return found;
}

Status VirtualDisk::rename(const std::string& old_name, const std::string& new_name) {
  await_turn(kLongestNameChange);
  const std::string from = plain(old_name);
  const std::string to = plain(new_name);
  if (!names_.contains(from) || !may_exist(parent_of(to))) return failure(ENOENT, "cannot rename " + old_name);
  REDOUBT_CHECK(from == to || !names_.at(from)->is_directory);  // Nothing needs that yet.
  if (from != to) change_names({{from, nullptr}, {to, names_.at(from)}});
  return {};
}

Status VirtualDisk::remove(const std::string& given) {
  const std::string path = plain(given);
  if (names_.contains(path)) await_turn(kLongestNameChange);
  if (!names_.contains(path)) return failure(ENOENT, "cannot remove " + given);
  if (const auto inside = list(path); inside && !inside->empty()) return failure(ENOTEMPTY, "cannot remove " + given);
  change_names({{path, nullptr}});
  return {};
}

Status VirtualDisk::make_directories(const std::string& given) {
  const std::string path = plain(given);
  if (may_exist(path)) return {};
  TRY(make_directories(parent_of(path)));
  await_turn(kLongestNameChange);
  if (world_.now() < full_until) return failure(ENOSPC, "cannot create " + given);
  change_names({{path, new_inode(true)}});
  return {};
}

Status VirtualDisk::sync_name(const std::string& path) {
  TRY(await_sync("the directory of " + path));
  commit_names(parent_of(plain(path)), unsynced_names_.size());
  return {};
}

void VirtualDisk::lose_power() {
  ++boots_;
  for (int round = 0; round < 3 && !unsynced_names_.empty(); ++round) {
    const std::string directory = parent_of(world_.any_of(unsynced_names_).begin()->first);
    commit_names(directory, world_.random.below(unsynced_names_.size() + 1));
  }
  unsynced_names_.clear();
  names_.clear();
  for (const auto& [path, inode] : synced_names_) {
    if (!may_exist(parent_of(path))) continue;
    names_[path] = inode;
    tear(*inode);
  }
  synced_names_ = names_;
}

VirtualDisk::Image VirtualDisk::image() const {
  Image copy;
  for (const auto& [path, inode] : names_) copy[path] = *inode;
  return copy;
}

VirtualDisk::Image VirtualDisk::durable_image() const {
  Image copy;
  for (const auto& [path, inode] : synced_names_) {
    if (!parent_of(path).empty() && !copy.contains(parent_of(path))) continue;
    (copy[path] = *inode).bytes = inode->synced;
  }
  return copy;
}

void VirtualDisk::restore(const Image& image) {
  ++replacements_;
  names_.clear();
  unsynced_names_.clear();
  for (const auto& [path, inode] : image) {
    Inode& restored = *(names_[path] = new_inode(inode.is_directory));
    restored.bytes = restored.synced = inode.bytes;
  }
  synced_names_ = names_;
}

std::shared_ptr<VirtualDisk::Inode> VirtualDisk::new_inode(bool is_directory) {
  return std::make_shared<Inode>(Inode{++last_inode_, is_directory});
}

void VirtualDisk::change_names(NameChange change) {
  apply_to_names(change, names_);
  unsynced_names_.push_back(std::move(change));
}

// Of the oldest `count` changes. A directory's changes reach the disk in order, and a rename joins two directories.
void VirtualDisk::commit_names(std::string directory, std::size_t count) {
  std::set<std::string> directories{std::move(directory)};
  std::vector<NameChange> committed;
  for (std::size_t i = count; i-- > 0;) {
    const auto is_affected = [&](const auto& name) { return directories.contains(parent_of(name.first)); };
    if (std::ranges::none_of(unsynced_names_[i], is_affected)) continue;
    for (const auto& [path, inode] : unsynced_names_[i]) directories.insert(parent_of(path));
    committed.insert(committed.begin(), std::move(unsynced_names_[i]));
    unsynced_names_.erase(unsynced_names_.begin() + static_cast<std::ptrdiff_t>(i));
  }
  for (const NameChange& change : committed) apply_to_names(change, synced_names_);
}

void VirtualDisk::tear(Inode& file) {
  if (file.bytes.starts_with(file.synced)) {
    const std::size_t length = file.bytes.size();
    const std::size_t unsynced = length - file.synced.size();
    const std::size_t kept = world_.chance(0.4) ? 0 : world_.random.below(unsynced + 1);
    file.bytes.resize(file.synced.size() + kept);
    if (world_.chance(0.15)) file.bytes.resize(length);  // The size reached the disk, and the data did not.
  } else if (file.bytes.size() == file.synced.size() || (file.bytes.size() > file.synced.size() && !file.was_cut)) {
    // Written in place, and perhaps beyond the old end too. Sectors reach the disk in any order.
    if (world_.chance(0.5)) file.bytes.resize(file.synced.size());
    file.synced.resize(file.bytes.size());
    for (std::size_t at = 0; at < file.bytes.size(); at += kSectorBytes) {
      if (world_.chance(0.5)) file.bytes.replace(at, kSectorBytes, file.synced, at, kSectorBytes);
    }
  } else if (world_.chance(0.5)) {
    file.bytes = file.synced;
  }
  file.synced = file.bytes;
}

void VirtualDisk::await_turn(Micros duration) {
  while (world_.may_block() && world_.now() < hung_until) world_.block(hung_until - world_.now());
  if (duration > Micros(0)) world_.block(world_.up_to(duration));
}

Status VirtualDisk::await_sync(const std::string& path) {
  on_sync();
  await_turn(longest_sync);
  return world_.now() < failing_until ? failure(EIO, "cannot sync " + path) : Status();
}

}  // namespace redoubt::sim
