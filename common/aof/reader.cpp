#include "common/aof/reader.h"

#include <charconv>
#include <vector>

#include "common/aof/checksum.h"
#include "common/base/text.h"
#include "common/rdb/file.h"
#include "common/rdb/reader.h"

namespace redoubt::aof {
namespace {

constexpr std::size_t kProgressBytes = 128 * 1024;
constexpr std::string_view kLineEnd = "\r\n";

enum class Parsed { kWhole, kCut, kDamaged };

// These consume what they find to be whole.
Parsed take_line_end(std::string_view& rest) {
  if (!rest.starts_with(kLineEnd)) return kLineEnd.starts_with(rest) ? Parsed::kCut : Parsed::kDamaged;
  rest.remove_prefix(kLineEnd.size());
  return Parsed::kWhole;
}

Parsed take_count(std::string_view& rest, char marker, std::size_t& count) {
  if (rest.empty()) return Parsed::kCut;
  if (rest.front() != marker) return Parsed::kDamaged;
  if (rest.size() == 1) return Parsed::kCut;
  const auto [end, failure] = std::from_chars(rest.begin() + 1, rest.end(), count);
  if (failure != std::errc()) return Parsed::kDamaged;
  rest = {end, rest.end()};
  return take_line_end(rest);
}

// Stricter than a client's request: no inline form, and every line end is checked. An annotation has no words.
Parsed take_entry(std::string_view& rest, std::vector<std::string_view>& words) {
  words.clear();
  if (rest.starts_with('#')) {
    const std::size_t end = rest.find_first_of(kLineEnd);
    if (end == std::string_view::npos) return Parsed::kCut;
    rest.remove_prefix(end);
    return take_line_end(rest);
  }
  std::size_t count = 0;
  if (const Parsed parsed = take_count(rest, '*', count); parsed != Parsed::kWhole) return parsed;
  while (words.size() < count) {
    std::size_t size = 0;
    if (const Parsed parsed = take_count(rest, '$', size); parsed != Parsed::kWhole) return parsed;
    if (size > rest.size()) return Parsed::kCut;
    words.push_back(rest.substr(0, size));
    rest.remove_prefix(size);
    if (const Parsed parsed = take_line_end(rest); parsed != Parsed::kWhole) return parsed;
  }
  return count == 0 ? Parsed::kDamaged : Parsed::kWhole;
}

bool is_command(resp::Argv words, std::string_view name) {
  return !words.empty() && equals_ignore_case(words[0], name);
}

// A damaged length can claim the rest of the file, and so look like a cut. Whole commands at the very end betray it.
bool ends_with_whole_commands(std::string_view tail) {
  std::vector<std::string_view> words;
  std::size_t start = std::string_view::npos;
  for (int tries = 16; tries > 0; --tries, --start) {
    start = tail.rfind("\r\n*", start);
    if (start == std::string_view::npos || start == 0) break;
    std::string_view rest = tail.substr(start + kLineEnd.size());
    while (take_entry(rest, words) == Parsed::kWhole) {
      if (rest.empty()) return true;
    }
  }
  return false;
}

class CommandReader {
 public:
  CommandReader(std::string_view bytes, Visitor& visitor) : bytes_(bytes), visitor_(visitor) {}

  Result<std::uint64_t> read_from(std::size_t start) {
    // After a power cut some file systems show unwritten blocks as zeros.
    std::string_view rest = bytes_.substr(start);
    rest = rest.substr(0, rest.find_last_not_of('\0') + 1);
    std::size_t reported = start;
    std::string_view batch = rest;
    while (!rest.empty()) {
      const std::string_view entry = rest;
      if (!TRY(take(rest))) return offset_of(entry);
      if (is_command(words_, "multi")) {
        if (!TRY(holds_exec(rest))) return offset_of(entry);
      } else if (words_.empty()) {
        if (Checksum::shows_damage({entry.begin(), rest.begin()}, {batch.begin(), entry.begin()})) {
          return failure(batch, "the commands that follow do not match their checksum");
        }
        if (!entry.starts_with("#TS:")) batch = rest;
        visitor_.on_annotation({entry.begin() + 1, rest.begin() - kLineEnd.size()});
      } else if (!is_command(words_, "exec")) {
        if (const Status ran = visitor_.on_command(words_); !ran) return failure(entry, ran.error().message);
      }
      if (offset_of(rest) - reported >= kProgressBytes) TRY(visitor_.on_progress(reported = offset_of(rest)));
    }
    return offset_of(rest);
  }

 private:
  std::size_t offset_of(std::string_view rest) const { return static_cast<std::size_t>(rest.data() - bytes_.data()); }
  Error failure(std::string_view at, std::string_view cause) const {
    return error("at offset {}: {}", offset_of(at), cause);
  }

  // False if the file ends within the entry.
  Result<bool> take(std::string_view& rest) {
    const std::string_view entry = rest;
    const Parsed parsed = take_entry(rest, words_);
    if (parsed == Parsed::kDamaged) return failure(entry, "the command here is damaged");
    if (parsed == Parsed::kCut && ends_with_whole_commands(entry)) {
      return failure(entry, "the command here has a length that runs over the commands after it");
    }
    return parsed == Parsed::kWhole;
  }

  Result<bool> holds_exec(std::string_view rest) {
    for (std::string_view entry = rest; TRY(take(rest)); entry = rest) {
      if (is_command(words_, "exec")) return true;
      if (is_command(words_, "multi")) return failure(entry, "a transaction begins inside another");
    }
    return false;
  }

  std::string_view bytes_;
  Visitor& visitor_;
  std::vector<std::string_view> words_;
};

}  // namespace

Result<Extent> read(std::string_view bytes, Visitor& visitor) {
  std::size_t start = 0;
  if (rdb::starts_like_rdb(bytes)) {
    std::size_t given = 0;
    rdb::Reader in([&](std::span<char> room) -> Result<std::size_t> {
      TRY(visitor.on_progress(given));
      const std::size_t size = bytes.copy(room.data(), room.size(), given);
      given += size;
      return size;
    });
    TRY(visitor.on_snapshot(in));
    start = in.offset();
  }
  return Extent{TRY(CommandReader(bytes, visitor).read_from(start)), bytes.size()};
}

Result<Extent> read_file(Disk& disk, const std::string& path, Visitor& visitor) {
  Result<Extent> extent = Extent{};
  TRY(TRY(disk.open(path, O_RDONLY))->view([&](std::string_view bytes) {
    if (!bytes.empty()) extent = read(bytes, visitor);
    return Status();
  }));
  if (!extent) return error("{}: {}", path, extent.error().message);
  return extent;
}

Status cut_torn_tail(Disk& disk, const std::string& path, const Extent& extent) {
  const std::unique_ptr<File> file = TRY(disk.open(path, O_WRONLY));
  TRY(file->truncate(extent.whole_bytes));
  return file->sync();
}

}  // namespace redoubt::aof
