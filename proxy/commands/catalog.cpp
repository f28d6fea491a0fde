#include "proxy/commands/catalog.h"

#include <algorithm>

#include "common/base/split.h"
#include "common/base/text.h"
#include "common/resp/errors.h"
#include "common/resp/request_parser.h"

namespace redoubt::proxy {
namespace {

struct Treatment {
  std::string_view names;
  Handling handling;
  Merge merge = Merge::kFirst;
};

constexpr Treatment kTreatments[] = {
    {"mget", Handling::kSplit, Merge::kByPosition},
    {"del unlink exists touch", Handling::kSplit, Merge::kSum},
    {"mset", Handling::kSplitPairs},
    {"dbsize", Handling::kEverySlot, Merge::kSum},
    {"keys", Handling::kEverySlot, Merge::kJoin},
    {"randomkey", Handling::kEverySlot, Merge::kAnyKey},
    {"flushall flushdb", Handling::kEverySlot},
    {"scan", Handling::kScan},
    {"script|load script|flush function|load function|delete function|flush function|restore config|set "
     "config|resetstat config|rewrite client|pause client|unpause",
     Handling::kEveryGroup},
    {"script|exists", Handling::kEveryGroup, Merge::kLeast},
    {"script|kill function|kill client|kill client|unblock", Handling::kEveryGroup, Merge::kBest},
    {"wait waitaof", Handling::kWrittenGroups, Merge::kLeast},
    {"eval eval_ro", Handling::kEval},
    {"multi", Handling::kMulti},
    {"exec", Handling::kExec},
    {"discard", Handling::kDiscard},
    {"watch", Handling::kWatch},
    {"unwatch", Handling::kUnwatch},
    {"auth hello select", Handling::kIdentity},
    {"client|setname client|setinfo client|no-evict client|no-touch", Handling::kSetting},
    {"client|tracking", Handling::kTracking},
    {"monitor", Handling::kMonitor},
    {"client|caching", Handling::kCaching},
    {"client|reply", Handling::kReplyMode},
    {"subscribe psubscribe ssubscribe", Handling::kSubscribe},
    {"unsubscribe punsubscribe sunsubscribe", Handling::kUnsubscribe},
    {"ping", Handling::kPing},
    {"reset", Handling::kReset},
    {"quit", Handling::kQuit},
};

constexpr std::pair<std::string_view, TimeoutPlace> kTimeoutPlaces[] = {
    {"blpop brpop brpoplpush blmove bzpopmin bzpopmax", TimeoutPlace::kLastSeconds},
    {"blmpop bzmpop", TimeoutPlace::kFirstSeconds},
    {"blmovem", TimeoutPlace::kFifthSeconds},
    {"wait waitaof", TimeoutPlace::kLastMillis},
    {"xread xreadgroup", TimeoutPlace::kBlockOption},
};

constexpr std::pair<std::string_view, std::size_t> kKeyCounts[] = {
    {"msetex lmpop zmpop sintercard sunioncard sdiffcard zunion zinter zdiff zintercard", 1},
    {"blmpop bzmpop eval eval_ro evalsha evalsha_ro fcall fcall_ro", 2},
};

// They change the users, which is no write to a node, and their replies tell whether they have run before.
constexpr std::string_view kAlsoWriting = "acl|setuser acl|deluser";
// Reads whose cursors, or whose effects on a key's age, belong on the primary.
constexpr std::string_view kPrimaryReads = "hscan sscan zscan touch bf.scandump cf.scandump";

bool lists(std::string_view names, std::string_view name) {
  const auto words = split(names, ' ');
  return std::ranges::find(words, name) != words.end();
}

Command command_for(const tunnel::CommandFacts& facts) {
  Command command{facts};
  for (const Treatment& treatment : kTreatments) {
    if (!lists(treatment.names, facts.name)) continue;
    command.handling = treatment.handling;
    command.merge = treatment.merge;
  }
  for (const auto& [names, place] : kTimeoutPlaces) {
    if (lists(names, facts.name)) command.timeout = place;
  }
  for (const auto& [names, position] : kKeyCounts) {
    if (lists(names, facts.name)) command.key_count_at = position;
  }
  command.may_write |= lists(kAlsoWriting, facts.name);
  command.allows_replica =
      facts.only_reads && !facts.may_write && facts.first_key > 0 && !lists(kPrimaryReads, facts.name);
  return command;
}

}  // namespace

std::optional<Slot> Command::slot(Argv argv) const {
  auto position = static_cast<std::size_t>(first_key);
  if (key_count_at > 0 && key_count_at < argv.size()) {
    position = parse_integer(argv[key_count_at]) > 0 ? key_count_at + 1 : 0;
  } else if (timeout == TimeoutPlace::kBlockOption) {
    const std::size_t streams = find_stream_option(argv, "streams");
    position = streams > 0 ? streams + 1 : 0;
  }
  return position > 0 && position < argv.size() ? std::optional(slot_of(argv[position])) : std::nullopt;
}

std::size_t Catalog::NameHash::operator()(std::string_view name) const noexcept {
  std::size_t hash = name.size();
  for (const char c : name.substr(0, 32)) hash = hash * 31 + static_cast<unsigned char>(c | 0x20);
  return hash;
}

bool Catalog::SameName::operator()(std::string_view a, std::string_view b) const { return equals_ignore_case(a, b); }

Catalog::Catalog(std::vector<tunnel::CommandFacts> facts) : facts_(std::move(facts)) {
  for (const tunnel::CommandFacts& each : facts_) {
    if (each.name.find('|') == std::string::npos) commands_.emplace(each.name, command_for(each));
  }
  for (const tunnel::CommandFacts& each : facts_) {
    const std::size_t bar = each.name.find('|');
    const auto container = bar == std::string::npos ? commands_.end() : commands_.find(each.name.substr(0, bar));
    if (container != commands_.end()) container->second.subcommands.push_back(command_for(each));
  }
}

Result<const Command*> Catalog::find(Argv argv) const {
  const auto found = commands_.find(argv[0]);
  if (found == commands_.end()) return resp::unknown_command(argv);
  const Command* command = &found->second;
  if (!command->subcommands.empty() && argv.size() > 1) {
    const auto named = std::ranges::find_if(
        command->subcommands, [&](const Command& each) { return equals_ignore_case(each.last_word(), argv[1]); });
    if (named == command->subcommands.end()) return resp::unknown_subcommand(argv);
    command = &*named;
  }
  const bool fits = command->arity >= 0 ? std::ssize(argv) == command->arity : std::ssize(argv) >= -command->arity;
  if (!fits) return resp::wrong_arity(command->name);
  return command;
}

std::size_t find_stream_option(Argv argv, std::string_view option) {
  for (std::size_t at = 1; at < argv.size();) {
    if (equals_ignore_case(argv[at], option)) return at;
    if (equals_ignore_case(argv[at], "streams")) break;
    at += equals_ignore_case(argv[at], "group") ? 3 : equals_ignore_case(argv[at], "noack") ? 1 : 2;
  }
  return 0;
}

std::vector<std::string_view> arguments_of(std::string_view request) {
  std::vector<std::string_view> arguments;
  REDOUBT_CHECK(request.starts_with('*') && resp::RequestParser().parse(request, arguments, resp::kNoLimits).ok());
  return arguments;
}

}  // namespace redoubt::proxy
