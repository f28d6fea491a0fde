#include "common/base/log_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <filesystem>

namespace redoubt {
namespace {

Descriptor open_for_lines(const std::string& path) {
  return Descriptor(::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
}

bool is_file_at(const Descriptor& file, const std::string& path) {
  struct stat held{};
  struct stat named{};
  return ::fstat(file.get(), &held) == 0 && ::stat(path.c_str(), &named) == 0 && held.st_dev == named.st_dev &&
         held.st_ino == named.st_ino;
}

}  // namespace

Result<LogFile> LogFile::open(const std::string& path) {
  std::error_code ignored;  // Opening fails too, and says why.
  const std::filesystem::path whole = std::filesystem::absolute(path, ignored);
  std::filesystem::create_directories(whole.parent_path(), ignored);
  Descriptor file = open_for_lines(whole);
  if (!file) return errno_error("cannot open the log file " + path);
  return LogFile(whole, std::move(file));
}

void LogFile::append(std::string_view line) {
  if (!is_file_at(file_, path_)) {
    if (Descriptor fresh = open_for_lines(path_)) file_ = std::move(fresh);
  }
  if (!write_all(file_.get(), line)) std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace redoubt
