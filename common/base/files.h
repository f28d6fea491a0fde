// Descriptors, and shorthands for local_disk(). Code that the simulator runs takes a Disk instead.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "common/base/result.h"

namespace redoubt {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

Result<std::string> read_file(const std::string& path);
Status write_all(int fd, std::string_view bytes);
// Renames, then syncs the directory so that the new name survives a crash.
Status rename_durably(const std::string& from, const std::string& to);
// After a crash the file holds its old contents or the new ones, whole.
Status replace_file(const std::string& path, std::string_view contents, unsigned mode = 0644);
// Creates the directory if need be, and checks that files can be made in it.
Status prepare_directory(const std::string& path);

// Two connected, blocking stream sockets.
Result<std::pair<Descriptor, Descriptor>> socket_pair();

}  // namespace redoubt
