#include "common/backup/records.h"

#include <cstring>

namespace redoubt::backup {
namespace {

constexpr std::size_t kRecordHeadBytes = 1 + sizeof(std::uint32_t);

}  // namespace

UnixMillis Record::time() const {
  std::int64_t count = 0;
  std::memcpy(&count, payload.data(), sizeof count);
  return unix_millis(count);
}

void append_record(std::string& out, Record::Kind kind, std::string_view payload) {
  do {
    const auto size = static_cast<std::uint32_t>(std::min(payload.size(), kLargestPayload));
    out += static_cast<char>(kind);
    out.append(reinterpret_cast<const char*>(&size), sizeof size);
    out += payload.substr(0, size);
    payload.remove_prefix(size);
  } while (!payload.empty());
}

void append_record(std::string& out, Record::Kind kind, UnixMillis time) {
  const std::int64_t count = count_of(time);
  append_record(out, kind, {reinterpret_cast<const char*>(&count), sizeof count});
}

Result<std::optional<Record>> take_record(std::string_view& input) {
  if (input.size() < kRecordHeadBytes) return std::nullopt;
  const auto kind = static_cast<Record::Kind>(input.front());
  std::uint32_t size = 0;
  std::memcpy(&size, input.data() + 1, sizeof size);
  const bool is_time = kind == Record::Kind::kTime || kind == Record::Kind::kKept;
  if (size > kLargestPayload || (is_time && size != sizeof(std::int64_t))) return error("a record has the wrong size");
  if (input.size() - kRecordHeadBytes < size) return std::nullopt;
  const Record record{kind, input.substr(kRecordHeadBytes, size)};
  input.remove_prefix(kRecordHeadBytes + size);
  return record;
}

}  // namespace redoubt::backup
