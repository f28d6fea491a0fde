// A disk that keeps only the promises that POSIX makes. At a power cut, each file keeps some of the bytes that were not
// synced, and each directory some of its changes. It can also fill, fail, hang, and come back empty or old.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/base/disk.h"
#include "tests/sim/world/world.h"

namespace redoubt::sim {

class VirtualDisk final : public Disk {
 public:
  struct Inode {
    std::uint64_t number = 0;
    bool is_directory = false;
    std::string bytes;
    std::string synced;
    std::uint64_t syncs_begun = 0;
    std::uint64_t sync_done = 0;
    bool was_cut = false;  // So what differs from `synced` may not have been written in place.
  };
  using Image = std::map<std::string, Inode>;  // By path.

  explicit VirtualDisk(World& world) : world_(world) {}

  Result<std::unique_ptr<File>> open(const std::string& path, int flags, unsigned mode) override;
  Result<std::unique_ptr<File>> open_nameless() override;
  bool may_exist(const std::string& path) const override { return status(path).has_value(); }
  std::optional<FileStatus> status(const std::string& path) const override;
  Result<std::vector<std::string>> list(const std::string& directory) const override;
  Status rename(const std::string& from, const std::string& to) override;
  Status remove(const std::string& path) override;
  Status make_directories(const std::string& path) override;
  Status sync_name(const std::string& path) override;
  std::string boot_id() const override { return std::to_string(hides_reboots ? 0 : boots_); }

  void lose_power();
  Image image() const;
  Image durable_image() const;                                // What any power cut now would leave.
  void restore(const Image& image);                           // Only while no process uses the disk.
  std::size_t replacements() const { return replacements_; }  // How often that was done.

  Micros longest_sync{1500};
  Instant hung_until{};
  Instant full_until{};
  Instant failing_until{};  // Syncs fail.
  Task on_sync = [] {};     // A sync begins, which is a good moment for a fault.
  // For sabotage.
  bool forgets_appends = false;     // Syncing a file that is open for appending does nothing.
  bool forgets_overwrites = false;  // Nor does syncing one that has been written in place.
  bool hides_reboots = false;

 private:
  class OpenFile;
  using Names = std::map<std::string, std::shared_ptr<Inode>>;
  using NameChange = Names;  // It happens whole or not at all. A null inode removes the name.

  std::shared_ptr<Inode> new_inode(bool is_directory);
  void change_names(NameChange change);
  void commit_names(std::string directory, std::size_t count);
  void tear(Inode& file);
  void await_turn(Micros duration);
  Status await_sync(const std::string& path);

  World& world_;
  Names names_;
  Names synced_names_;
  std::vector<NameChange> unsynced_names_;
  std::uint64_t last_inode_ = 0;
  std::size_t replacements_ = 0;
  std::uint64_t boots_ = 0;
};

}  // namespace redoubt::sim
