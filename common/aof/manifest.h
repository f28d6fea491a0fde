// The list of files that make up a multi-part AOF, in Redis's format: one base, then increments in order.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/disk.h"
#include "common/base/result.h"

namespace redoubt::aof {

struct Part {
  std::string file;  // A name in the manifest's directory, never a path.
  std::int64_t sequence = 0;
};

struct Manifest {
  std::optional<Part> base;
  std::vector<Part> increments;

  std::vector<std::string> files() const;  // In the order of loading.
};

bool is_file_name(std::string_view name);
// Errors name the path and the line. Parts marked as history are left out.
Result<Manifest> read_manifest(Disk& disk, const std::string& path);
std::string to_string(const Manifest& manifest);

}  // namespace redoubt::aof
