// What a node says of its files, for a slot move that must reach them. On a replica's link:
//   REPLCONF FILES <keeps> <answered> <failure>
#pragma once

#include <string>

#include "common/control/node_status.h"

namespace redoubt::server {

struct FilesReport {
  control::Keeping keeps = control::Keeping::kNothing;
  topology::ReplOffset answered{};  // The latest request to save that it has dealt with.
  std::string failure;              // Why its AOF cannot be written now, or why that request's snapshot failed.

  bool operator==(const FilesReport&) const = default;
};

}  // namespace redoubt::server
