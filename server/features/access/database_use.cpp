#include "server/features/access/database_use.h"

#include <vector>

#include "common/base/text.h"
#include "server/engine/client.h"

namespace redoubt::server {
namespace {

// Anything else is left for the command to refuse.
std::optional<int> database_numbered(std::string_view text, int count) {
  const std::int64_t number = parse_integer(text).value_or(-1);
  return number >= 0 && number < count ? std::optional(static_cast<int>(number)) : std::nullopt;
}

std::vector<std::string_view> named_databases(const Command& command, Argv argv) {
  if (command.name == "select" || command.name == "swapdb") return {argv.begin() + 1, argv.end()};
  if (command.name == "move") return {argv[2]};
  std::vector<std::string_view> named;
  for (std::size_t at = 3; command.name == "copy" && at + 1 < argv.size(); ++at) {
    if (equals_ignore_case(argv[at], "db")) named.push_back(argv[++at]);
  }
  return named;
}

bool uses_current_database(const Command& command) {
  if (command.name == "swapdb" || command.has(Flag::kShardChannels)) return false;
  return has_any(command.acl, Acl::kKeyspace | Acl::kRead | Acl::kWrite | Acl::kSearch) || command.keys.first > 0 ||
         command.more_keys != nullptr;
}

}  // namespace

Selection selection_of(const Client& client, int count) {
  const Transaction* transaction = client.transaction.get();
  if (transaction == nullptr || !transaction->last_select) return {client.db, count};
  const Argv select = transaction->queue[*transaction->last_select].request.argv();
  return {database_numbered(select[1], count).value_or(client.db), count};
}

std::optional<std::string> find_barred_database(const control::AllowedDatabases& allowed, const Command& command,
                                                Argv argv, Selection selection) {
  if (allowed.are_all()) return std::nullopt;
  for (const std::string_view text : named_databases(command, argv)) {
    const std::optional<int> number = database_numbered(text, selection.count);
    if (number && !allowed.contains(*number)) return std::string(text);
  }
  if (uses_current_database(command) && !allowed.contains(selection.current)) return std::string(command.name);
  for (int number = 0; command.name == "flushall" && number < selection.count; ++number) {
    if (!allowed.contains(number)) return std::string(command.name);
  }
  return std::nullopt;
}

}  // namespace redoubt::server
