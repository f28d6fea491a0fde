#include "common/tunnel/greeting.h"

#include <algorithm>
#include <cctype>

#include "common/base/text.h"

namespace redoubt::tunnel {
namespace {

enum CommandBit : std::uint8_t { kMayWrite = 1, kOnlyReads = 2, kInTransactions = 4 };

}  // namespace

bool is_label(std::string_view text) {
  return !text.empty() && text.size() <= 128 && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view(".:_-/@[]").find(static_cast<char>(c)) != std::string_view::npos;
  });
}

void write_welcome(resp::Writer& reply, const Welcome& welcome) {
  reply.array(6);
  reply.integer(welcome.is_primary);
  reply.bulk(welcome.group_id);
  reply.integer(static_cast<std::int64_t>(welcome.epoch));
  reply.integer(welcome.needs_login);
  reply.array(welcome.commands.size());
  for (const CommandFacts& command : welcome.commands) {
    reply.array(4);
    reply.bulk(command.name);
    reply.integer(command.arity);
    reply.integer(command.first_key);
    reply.integer((command.may_write ? kMayWrite : 0) | (command.only_reads ? kOnlyReads : 0) |
                  (command.in_transactions ? kInTransactions : 0));
  }
  reply.integer(static_cast<std::int64_t>(welcome.last_loss));
}

Result<Welcome> read_welcome(const resp::Value& reply) {
  if (reply.is_error()) return Error{reply.text};
  const Error malformed{"its welcome is malformed"};
  if (reply.items.size() < 6) return malformed;
  Welcome welcome{.is_primary = reply.items[0].integer != 0,
                  .group_id = reply.items[1].text,
                  .epoch = static_cast<std::uint64_t>(reply.items[2].integer),
                  .needs_login = reply.items[3].integer != 0,
                  .last_loss = static_cast<std::uint64_t>(reply.items[5].integer)};
  for (const resp::Value& row : reply.items[4].items) {
    if (row.items.size() < 4 || row.items[0].text.empty()) return malformed;
    const std::int64_t bits = row.items[3].integer;
    welcome.commands.push_back({.name = row.items[0].text,
                                .arity = static_cast<std::int16_t>(row.items[1].integer),
                                .first_key = static_cast<std::uint8_t>(row.items[2].integer),
                                .may_write = (bits & kMayWrite) != 0,
                                .only_reads = (bits & kOnlyReads) != 0,
                                .in_transactions = (bits & kInTransactions) != 0});
  }
  return welcome;
}

std::string encode(const ChannelDetails& details) {
  return fmt::format("{} {}", details.client_id, details.remote.port == 0 ? "" : to_string(details.remote));
}

std::optional<ChannelDetails> read_channel_details(std::string_view text) {
  const std::size_t space = text.find(' ');
  const std::int64_t id = parse_integer(text.substr(0, space)).value_or(0);
  if (space == std::string_view::npos || std::cmp_less(id, ChannelDetails::kLeastClientId)) return std::nullopt;
  ChannelDetails details{.client_id = static_cast<std::uint64_t>(id)};
  if (space + 1 == text.size()) return details;
  // An address that cannot be read must not pass for a local one.
  Result<net::Address> remote = net::parse_address(text.substr(space + 1));
  details.remote = remote ? remote.take() : net::Address{"unknown", 0};
  return details;
}

}  // namespace redoubt::tunnel
