#include "sentinel/daemon/journal_reserve.h"

#include "common/base/paced_io.h"
#include "sentinel/daemon/journal_format.h"

namespace redoubt::sentinel {
namespace {

std::string reserve_in(const std::string& directory) { return directory + "/sentinel.reserve"; }

Status fill_with_zeros(Disk& disk, const std::string& path, std::uint64_t size) {
  const std::unique_ptr<File> file = TRY(disk.open(path, O_WRONLY | O_CREAT | O_APPEND, 0600));
  const std::string zeros(64 * 1024, '\0');
  PacedWriter paced(*file);
  for (std::uint64_t filled = file->size(); filled < size; filled += zeros.size()) TRY(paced.write(zeros));
  return file->sync_data();
}

}  // namespace

Status keep_reserve(Disk& disk, const std::string& directory) {
  const auto size_of = [&](const std::string& path) { return disk.status(path).value_or(FileStatus()).size; };
  const std::uint64_t journal = size_of(journal_in(directory));
  const std::uint64_t reserve = size_of(reserve_in(directory));
  // A compaction that is under way may have been given the reserve.
  const bool is_lent = reserve == 0 && disk.may_exist(journal_draft_in(directory));
  if (reserve >= journal + journal / 2 || is_lent) return {};
  const Status filled = fill_with_zeros(disk, reserve_in(directory), 2 * journal);
  return filled ? filled : error("no room is left beside what the topology needs: {}", filled.error().message);
}

bool release_reserve(Disk& disk, const std::string& directory) {
  return disk.may_exist(reserve_in(directory)) && disk.remove(reserve_in(directory)).ok();
}

}  // namespace redoubt::sentinel
