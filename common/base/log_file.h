// A log that follows its path: once the file is renamed or removed, the next line goes to a new one, as in Redis.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "common/base/files.h"

namespace redoubt {

class LogFile {
 public:
  static Result<LogFile> open(const std::string& path);
  // While no new file can be made, lines go on to the old one.
  void append(std::string_view line);

 private:
  LogFile(std::string path, Descriptor file) : path_(std::move(path)), file_(std::move(file)) {}

  std::string path_;
  Descriptor file_;
};

}  // namespace redoubt
