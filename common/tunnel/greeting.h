// How a proxy's link to a node begins, and each channel on it.
// The proxy sends REDOUBT PROXY <version> <label>, with no login. After the node's Welcome the connection is a
// Multiplexer's. The node closes it when its role changes, so what the Welcome says holds for as long as the link.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/result.h"
#include "common/net/address.h"
#include "common/resp/value.h"
#include "common/resp/writer.h"

namespace redoubt::tunnel {

constexpr std::string_view kVersion = "1";

// At most 128 letters, digits and ".:_-/@[]", so that it stays one field of a line of INFO.
bool is_label(std::string_view text);

struct CommandFacts {
  std::string name;  // "get", or "client|list" after its container.
  int arity = 0;
  int first_key = 0;
  bool may_write = false;
  bool only_reads = false;
  bool in_transactions = true;

  bool operator==(const CommandFacts&) const = default;
};

struct Welcome {
  bool is_primary = false;
  std::string group_id;
  std::uint64_t epoch = 0;
  bool needs_login = false;  // The node's notices keep this up to date.
  std::vector<CommandFacts> commands;
  // In a cluster, the last epoch that began with a loss. The group may then lack the record of a write whose effects
  // live on, in slots that it had handed over.
  std::uint64_t last_loss = 0;
};

void write_welcome(resp::Writer& reply, const Welcome& welcome);
Result<Welcome> read_welcome(const resp::Value& reply);

// The node answers each of the proxy's notices with one of these.
constexpr std::string_view kLoginNeeded = "1";
constexpr std::string_view kNoLoginNeeded = "0";

struct ChannelDetails {
  static constexpr std::uint64_t kLeastClientId = 1ULL << 48;  // Above any that a node gives.

  std::uint64_t client_id = 0;
  net::Address remote;  // Empty for a Unix socket.
};

std::string encode(const ChannelDetails& details);
std::optional<ChannelDetails> read_channel_details(std::string_view text);

}  // namespace redoubt::tunnel
