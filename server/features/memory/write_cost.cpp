#include "server/features/memory/write_cost.h"

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "common/base/text.h"
#include "server/data/keyspace/key_table.h"
#include "server/engine/client.h"

namespace redoubt::server {
namespace {

// The value, its effect, the backlog and the AOF's queue.
constexpr std::size_t kCopies = 4;

struct Destination {
  const KeyTable& table;
  std::int64_t longest_string;
};

std::size_t size_of_key(const Destination& destination, std::string_view name) {
  constexpr std::size_t kSamples = 5;
  const Record* record = destination.table.find(Key(name));
  return record == nullptr ? 0 : record->memory_usage(kSamples);
}

// A string that must grow to hold an offset is copied whole. An offset out of range is for the command to refuse.
std::size_t cost_of_offset(const Destination& destination, Argv argv, std::string_view offset,
                           std::int64_t units_in_byte) {
  constexpr std::int64_t kNegligible = 64 * 1024;
  const std::int64_t bytes = parse_integer(offset).value_or(0) / units_in_byte;
  if (bytes < kNegligible || bytes > destination.longest_string) return 0;
  return static_cast<std::size_t>(bytes) < size_of_key(destination, argv[1]) ? 0 : static_cast<std::size_t>(bytes);
}

// A few short requests make large values.
std::size_t cost_beyond_request(const Destination& destination, const Command& command, Argv argv) {
  const std::string_view name = command.name;
  if (name == "setrange") return cost_of_offset(destination, argv, argv[2], 1);
  if (name == "setbit") return cost_of_offset(destination, argv, argv[2], 8);
  if (name == "append") return size_of_key(destination, argv[1]);
  std::size_t bytes = 0;
  if (name == "bitfield") {
    for (std::size_t i = 2; i + 2 < argv.size(); ++i) {
      if (equals_ignore_case(argv[i], "set") || equals_ignore_case(argv[i], "incrby"))
        bytes = std::max(bytes, cost_of_offset(destination, argv, argv[i + 2], 8));
    }
  } else if (name == "copy" || name == "bitop" || name == "sunionstore" || name == "zunionstore") {
    command.for_each_key(argv, [&](const KeyUse& key) {
      if (key.writes) return;
      const std::size_t size = size_of_key(destination, key.name);
      bytes = name == "bitop" ? std::max(bytes, size) : bytes + size;
    });
  }
  return bytes;
}

std::size_t cost_of(const Destination& destination, const Command& command, Argv argv) {
  std::size_t bytes = 0;
  for (const std::string_view word : argv) bytes += word.size();
  return kCopies * bytes + (command.name == "set" ? 0 : cost_beyond_request(destination, command, argv));
}

}  // namespace

std::size_t write_cost(const Request& request, const KeyTable& table, std::int64_t longest_string) {
  const Destination destination{table, longest_string};
  const Client& client = request.client;
  if (!client.transaction || request.command.name != "exec") return cost_of(destination, request.command, request.argv);
  std::size_t bytes = 0;
  for (const Transaction::Queued& queued : client.transaction->queue) {
    bytes += cost_of(destination, *queued.command, queued.request.argv());
  }
  return bytes;
}

}  // namespace redoubt::server
