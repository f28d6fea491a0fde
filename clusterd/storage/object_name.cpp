#include "clusterd/storage/object_name.h"

#include <algorithm>

#include "common/base/split.h"
#include "common/base/text.h"

namespace redoubt::clusterd {

bool is_object_name(std::string_view name) {
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  return std::ranges::all_of(split(name, '/'), [&](std::string_view part) {
    return !part.empty() && part != "." && part != ".." && part.find_first_not_of(kAllowed) == std::string_view::npos;
  });
}

Status check_object_name(std::string_view name) {
  if (!is_object_name(name)) return error("{} is not a valid name for an object", quote(name));
  return {};
}

Status check_folder_name(std::string_view folder) {
  if (folder.empty() || (folder.ends_with('/') && is_object_name(folder.substr(0, folder.size() - 1)))) return {};
  return error("{} is not a valid name for a folder", quote(folder));
}

}  // namespace redoubt::clusterd
