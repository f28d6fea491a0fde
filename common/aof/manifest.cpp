#include "common/aof/manifest.h"

#include "common/base/text.h"
#include "common/config/settings.h"
#include "common/config/statement.h"

namespace redoubt::aof {
namespace {

Status add_line(Manifest& manifest, const config::Statement& line) {
  std::vector<std::string> words = line.words;
  words.insert(words.begin(), line.name);
  Part part;
  std::string type;
  // Other pairs, such as Redis 8's offsets, are not needed to load the data.
  for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
    if (words[i] == "file") part.file = words[i + 1];
    if (words[i] == "seq") part.sequence = parse_integer(words[i + 1]).value_or(0);
    if (words[i] == "type") type = words[i + 1];
  }
  if (words.size() % 2 != 0 || !is_file_name(part.file) || part.sequence <= 0 || part.sequence == INT64_MAX) {
    return Error{"expected `file NAME seq NUMBER type LETTER`"};
  }
  if (type == "b") {
    if (manifest.base) return Error{"there is a second base file"};
    manifest.base = part;
  } else if (type == "i") {
    if (!manifest.increments.empty() && manifest.increments.back().sequence >= part.sequence) {
      return Error{"the increments are out of order"};
    }
    manifest.increments.push_back(part);
  } else if (type != "h") {
    return Error{"the type must be b, i or h"};
  }
  return {};
}

}  // namespace

std::vector<std::string> Manifest::files() const {
  std::vector<std::string> names;
  if (base) names.push_back(base->file);
  for (const Part& part : increments) names.push_back(part.file);
  return names;
}

bool is_file_name(std::string_view name) {
  constexpr std::string_view kForbidden("/\\\0", 3);
  return !name.empty() && name != "." && name != ".." && name.find_first_of(kForbidden) == std::string_view::npos;
}

Result<Manifest> read_manifest(Disk& disk, const std::string& path) {
  Manifest manifest;
  for (const config::Statement& line : TRY(config::parse_conf(TRY(disk.read(path)), path))) {
    if (const Status added = add_line(manifest, line); !added) {
      return error("{}: {}", line.origin, added.error().message);
    }
  }
  if (manifest.files().empty()) return error("{} lists no files", path);
  return manifest;
}

std::string to_string(const Manifest& manifest) {
  const auto line = [](const Part& part, char type) {
    return fmt::format("file {} seq {} type {}\n", config::spell_word(part.file), part.sequence, type);
  };
  std::string text = manifest.base ? line(*manifest.base, 'b') : "";
  for (const Part& part : manifest.increments) text += line(part, 'i');
  return text;
}

}  // namespace redoubt::aof
