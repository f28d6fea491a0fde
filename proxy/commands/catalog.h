// The commands that the nodes know, with what the proxy must do about each. A node's welcome gives the names, arities
// and flags. Only what is the proxy's own business is listed here.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/base/slot.h"
#include "common/tunnel/greeting.h"

namespace redoubt::proxy {

using resp::Argv;

enum class Handling : std::uint8_t {
  kPlain,
  // Plain too, until the slots are spread.
  kSplit,       // By the slots of its keys.
  kSplitPairs,  // Each key has a value.
  kEverySlot,
  kScan,
  kEveryGroup,
  kWrittenGroups,
  kEval,
  // The proxy keeps what these change.
  kMulti,
  kExec,
  kDiscard,
  kWatch,
  kUnwatch,
  kIdentity,  // What follows one of these must not run if it did not.
  kSetting,
  kTracking,
  kMonitor,
  kCaching,
  kReplyMode,
  kSubscribe,
  kUnsubscribe,
  kPing,
  kReset,
  kQuit,
};

// How the replies of a request's parts become one.
enum class Merge : std::uint8_t { kFirst, kSum, kLeast, kBest, kByPosition, kJoin, kAnyKey };

enum class TimeoutPlace : std::uint8_t { kNone, kLastSeconds, kFirstSeconds, kFifthSeconds, kLastMillis, kBlockOption };

struct Command : tunnel::CommandFacts {
  Handling handling = Handling::kPlain;
  Merge merge = Merge::kFirst;
  TimeoutPlace timeout = TimeoutPlace::kNone;
  std::size_t key_count_at = 0;  // Where its keys follow a count of them.
  bool allows_replica = false;
  std::vector<Command> subcommands;

  std::string_view last_word() const { return std::string_view(name).substr(name.find('|') + 1); }
  // Of its first key or shard channel. The node checks the others.
  std::optional<Slot> slot(Argv argv) const;
};

class Catalog {
 public:
  explicit Catalog(std::vector<tunnel::CommandFacts> facts);

  const std::vector<tunnel::CommandFacts>& facts() const { return facts_; }
  // Or the error that a node would give, for a name or a count of arguments.
  Result<const Command*> find(Argv argv) const;

 private:
  struct NameHash {
    using is_transparent = void;
    std::size_t operator()(std::string_view name) const noexcept;
  };
  struct SameName {
    using is_transparent = void;
    bool operator()(std::string_view a, std::string_view b) const;
  };

  std::vector<tunnel::CommandFacts> facts_;
  std::unordered_map<std::string, Command, NameHash, SameName> commands_;
};

// The position of an option of XREAD or XREADGROUP, or 0.
std::size_t find_stream_option(Argv argv, std::string_view option);
// The arguments of a request in RESP that is known to be whole.
std::vector<std::string_view> arguments_of(std::string_view request);

}  // namespace redoubt::proxy
