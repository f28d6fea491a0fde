#include "server/durability/persistence/position.h"

#include <fmt/core.h>

#include "common/base/text.h"

namespace redoubt::server {

bool is_plausible(const StoredPosition& position, std::size_t databases) {
  return position.replication_id.size() == 40 && position.db < databases &&
         position.replication_id.find_first_not_of("0123456789abcdef") == std::string::npos;
}

bool differ_only_in_offset(const StoredPosition& a, const StoredPosition& b) {
  return a.replication_id == b.replication_id && a.epoch == b.epoch && a.db == b.db && a.group == b.group;
}

std::string position_annotation(const StoredPosition& position, const std::optional<StoredPosition>& previous) {
  if (previous && differ_only_in_offset(position, *previous)) return fmt::format("#OFF:{}\r\n", position.offset);
  return fmt::format("#POS:{} {} {} {}{}{}\r\n", position.replication_id, position.epoch, position.db, position.offset,
                     position.group.empty() ? "" : " ", position.group.text);
}

void read_position_annotation(std::string_view text, std::optional<StoredPosition>& position) {
  const bool whole = text.starts_with("POS:");
  if (!whole && !text.starts_with("OFF:")) return;
  std::vector<std::string> words = split_words(text.substr(4)).value_or(std::vector<std::string>());
  topology::GroupId group;
  if (whole && words.size() == 5) {
    group.text = std::move(words.back());
    words.pop_back();
  }
  bool valid = words.size() == (whole ? 4 : 1) && (whole || position);
  const auto number = [&](std::size_t index) {
    const std::int64_t value = parse_integer(words[index]).value_or(-1);
    valid &= value >= 0;
    return static_cast<std::uint64_t>(value);
  };
  if (valid && whole) position = {.replication_id = words[0], .epoch = number(1), .db = number(2), .group = group};
  if (valid) position->offset = number(words.size() - 1);
  if (valid) {
    position->exact = true;
  } else {
    position.reset();
  }
}

}  // namespace redoubt::server
