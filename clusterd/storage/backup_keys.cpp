#include "clusterd/storage/backup_keys.h"

#include <cstdlib>

#include "common/base/files.h"
#include "common/base/split.h"

namespace redoubt::clusterd {

Result<std::vector<std::string>> parse_backup_keys(std::string_view text, std::string_view origin) {
  constexpr std::size_t kShortestKey = 16;
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.find('\0') != std::string_view::npos)
    return error("{} is not UTF-8 text; `openssl rand -hex 32` makes a key", origin);
  std::vector<std::string> keys;
  int number = 0;
  for (std::string_view line : split(text, '\n')) {
    ++number;
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    const std::string_view key = trim(line);
    if (key.empty()) continue;
    // Taken for a key, a comment on the first line would encrypt the backups.
    if (key.starts_with('#'))
      return error("{}, line {}: comments are not allowed, and no key begins with #", origin, number);
    if (key.size() < kShortestKey) {
      return error("{}, line {}: a backup key needs at least {} characters; `openssl rand -hex 32` makes one", origin,
                   number, kShortestKey);
    }
    keys.emplace_back(key);
  }
  if (keys.empty()) return error("{} is empty: it should hold a backup key", origin);
  return keys;
}

Result<std::vector<std::string>> read_backup_keys(const std::string& file) {
  if (!file.empty()) {
    const Result<std::string> text = read_file(file);
    if (!text) return error("backup-key-file: {}", text.error().message);
    return parse_backup_keys(*text, file);
  }
  const char* value = std::getenv("REDOUBT_BACKUP_KEY");
  if (value == nullptr) return std::vector<std::string>();
  return parse_backup_keys(value, "REDOUBT_BACKUP_KEY");
}

}  // namespace redoubt::clusterd
