#include "proxy/commands/parts.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "common/resp/scan_cursor.h"

namespace redoubt::proxy {
namespace {

using resp::Value;

// A node's reply is whole, so a failure here only makes it count as null.
Value value_of(std::string_view reply) {
  Result<std::optional<Value>> value = resp::take_value(reply);
  return value && *value ? *value.take() : Value{};
}

std::optional<std::uint64_t> cursor_of(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" +"), text.size()));
  std::uint64_t cursor = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), cursor);
  return failure == std::errc() && end == text.end() ? std::optional(cursor) : std::nullopt;
}

void write_least(resp::Writer& out, std::span<const PartReply> parts) {
  Value least = value_of(parts.front().reply);
  for (const PartReply& part : parts.subspan(1)) {
    const Value other = value_of(part.reply);
    least.integer = std::min(least.integer, other.integer);
    for (std::size_t i = 0; i < std::min(least.items.size(), other.items.size()); ++i) {
      least.items[i].integer = std::min(least.items[i].integer, other.items[i].integer);
    }
  }
  if (least.type == Value::Type::kInteger) return out.integer(least.integer);
  out.array(least.items.size());
  for (const Value& item : least.items) out.integer(item.integer);
}

void write_by_position(resp::Writer& out, std::span<const PartReply> parts) {
  std::size_t count = 0;
  for (const PartReply& part : parts) count += part.positions.size();
  std::vector<Value> values(count);
  for (const PartReply& part : parts) {
    Value reply = value_of(part.reply);
    for (std::size_t i = 0; i < std::min(reply.items.size(), part.positions.size()); ++i) {
      values[part.positions[i]] = std::move(reply.items[i]);
    }
  }
  out.array(count);
  for (const Value& value : values) value.is_null() ? out.null() : out.bulk(value.text);
}

void write_joined(resp::Writer& out, std::span<const PartReply> parts) {
  const resp::Writer::Mark mark = out.mark();
  std::size_t count = 0;
  for (const PartReply& part : parts) {
    const std::size_t header = part.reply.find("\r\n");
    count += cursor_of(part.reply.substr(1, header - 1)).value_or(0);
    out.raw(part.reply.substr(header + 2));
  }
  out.array_at(mark, count);
}

std::string_view any_key(std::span<const PartReply> parts, Random& random) {
  std::string_view chosen = parts.front().reply;
  for (std::uint64_t seen = 0; const PartReply& part : parts) {
    if (!value_of(part.reply).is_null() && random.below(++seen) == 0) chosen = part.reply;
  }
  return chosen;
}

// A success before an error, and the higher count first. "Nothing to kill" is the error that says least.
std::string_view best_of(std::span<const PartReply> parts) {
  return std::ranges::max(parts, {},
                          [](const PartReply& part) {
                            return part.reply.starts_with("-NOTBUSY") ? -2
                                   : part.reply.starts_with('-')      ? -1
                                                                      : value_of(part.reply).integer;
                          })
      .reply;
}

}  // namespace

std::vector<SlotPart> split_by_slot(const Command& command, Argv argv) {
  const std::size_t step = command.handling == Handling::kSplitPairs ? 2 : 1;
  // Any node refuses this for its count of arguments, as it would have the whole had it not seen the slots first.
  if ((argv.size() - 1) % step != 0) return {{slot_of(argv[1]), resp::encode_request({argv[0], argv[1]}), {}}};
  std::map<Slot, std::vector<std::uint32_t>> by_slot;
  for (std::uint32_t key = 0; 1 + key * step < argv.size(); ++key)
    by_slot[slot_of(argv[1 + key * step])].push_back(key);
  if (by_slot.size() < 2) return {};
  std::vector<SlotPart> parts;
  std::vector<std::string_view> words;
  for (auto& [slot, positions] : by_slot) {
    words.assign(1, argv[0]);
    for (const std::uint32_t key : positions)
      std::ranges::copy(argv.subspan(1 + key * step, step), std::back_inserter(words));
    parts.push_back({slot, resp::encode_request(words), std::move(positions)});
  }
  return parts;
}

std::string without_values(const Command& command, Argv argv) {
  std::vector<std::string_view> words(argv.begin(), argv.end());
  for (std::size_t at = 2; command.handling == Handling::kSplitPairs && at < words.size(); at += 2) words[at] = "";
  return resp::encode_request(words);
}

std::string merge_replies(Merge merge, std::span<const PartReply> parts, resp::Protocol protocol, Random& random) {
  const auto failed = std::ranges::find_if(parts, [](const PartReply& part) { return part.reply.starts_with('-'); });
  if (failed != parts.end() && merge != Merge::kBest) return std::string(failed->reply);
  ByteBuffer bytes;
  resp::Writer out(bytes, protocol);
  switch (merge) {
    case Merge::kFirst:
      return std::string(parts.front().reply);
    case Merge::kBest:
      return std::string(best_of(parts));
    case Merge::kAnyKey:
      return std::string(any_key(parts, random));
    case Merge::kSum: {
      std::int64_t sum = 0;
      for (const PartReply& part : parts) sum += value_of(part.reply).integer;
      out.integer(sum);
      break;
    }
    case Merge::kLeast:
      write_least(out, parts);
      break;
    case Merge::kByPosition:
      write_by_position(out, parts);
      break;
    case Merge::kJoin:
      write_joined(out, parts);
      break;
  }
  return std::string(bytes.view());
}

std::optional<Slot> slot_of_scan(Argv argv) {
  const std::optional<std::uint64_t> cursor = cursor_of(argv[1]);
  return cursor ? std::optional(resp::slot_of_cursor(*cursor)) : std::nullopt;
}

std::string continue_scan(std::string_view reply, SlotRange range) {
  constexpr std::string_view kStart = "*2\r\n";
  if (!reply.starts_with(kStart)) return std::string(reply);
  std::string_view keys = reply.substr(kStart.size());
  const Result<std::optional<Value>> given = resp::take_value(keys);
  const std::uint64_t cursor = given && *given ? cursor_of((*given)->text).value_or(0) : 0;
  if (cursor != 0 && resp::slot_of_cursor(cursor) <= range.last) return std::string(reply);
  const std::string next = std::to_string(resp::cursor_at_slot(index_of(range.last) + 1));
  return fmt::format("{}${}\r\n{}\r\n{}", kStart, next.size(), next, keys);
}

}  // namespace redoubt::proxy
