// A command is declared once. Dispatch, ACL checks, slot routing, COMMAND, HELP and the manual all read this.
#pragma once

#include <cstdint>
#include <string_view>
#include <typeinfo>

#include "common/base/check.h"
#include "common/base/function_ref.h"
#include "common/base/result.h"
#include "common/resp/writer.h"

namespace redoubt::server {

using resp::Argv;
class Call;
class Client;

// Redis's command flags, in the order that COMMAND lists them.
enum class Flag : std::uint32_t {
  kNone = 0,
  kWrite = 1 << 0,
  kReadOnly = 1 << 1,
  kDenyOom = 1 << 2,
  kAdmin = 1 << 3,
  kPubSub = 1 << 4,
  kNoScript = 1 << 5,
  kBlocking = 1 << 6,
  kLoading = 1 << 7,
  kStale = 1 << 8,
  kSkipMonitor = 1 << 9,
  kSkipSlowlog = 1 << 10,
  kFast = 1 << 11,
  kNoAuth = 1 << 12,
  kNoMandatoryKeys = 1 << 13,
  kNoAsyncLoading = 1 << 14,
  kNoMulti = 1 << 15,
  kAllowBusy = 1 << 16,
  // COMMAND does not show the rest.
  kMayReplicate = 1 << 17,   // Not a write, yet it may have effects: PUBLISH, EVAL, PFCOUNT.
  kNotQueued = 1 << 18,      // Runs at once inside MULTI.
  kShardChannels = 1 << 19,  // Its "keys" are shard channels: they route, but name no data.
  kHidden = 1 << 20,         // Between Redoubt's own programs.
};

// ACL categories. Those that follow from the flags (read, write, admin, pubsub, fast, slow, blocking) are added.
enum class Acl : std::uint32_t {
  kNone = 0,
  kKeyspace = 1 << 0,
  kRead = 1 << 1,
  kWrite = 1 << 2,
  kSet = 1 << 3,
  kSortedSet = 1 << 4,
  kList = 1 << 5,
  kHash = 1 << 6,
  kString = 1 << 7,
  kBitmap = 1 << 8,
  kHyperLogLog = 1 << 9,
  kGeo = 1 << 10,
  kStream = 1 << 11,
  kPubSub = 1 << 12,
  kAdmin = 1 << 13,
  kFast = 1 << 14,
  kSlow = 1 << 15,
  kBlocking = 1 << 16,
  kDangerous = 1 << 17,
  kConnection = 1 << 18,
  kTransaction = 1 << 19,
  kScripting = 1 << 20,
  kBloom = 1 << 21,
  kCuckoo = 1 << 22,
  kSearch = 1 << 23,
};

template <typename Bits>
concept CommandBits = std::is_same_v<Bits, Flag> || std::is_same_v<Bits, Acl>;

template <CommandBits Bits>
constexpr Bits operator|(Bits a, Bits b) {
  return static_cast<Bits>(static_cast<std::uint32_t>(a) | static_cast<std::uint32_t>(b));
}
template <CommandBits Bits>
constexpr Bits without(Bits all, Bits unwanted) {
  return static_cast<Bits>(static_cast<std::uint32_t>(all) & ~static_cast<std::uint32_t>(unwanted));
}
template <CommandBits Bits>
constexpr bool has_any(Bits all, Bits wanted) {
  return (static_cast<std::uint32_t>(all) & static_cast<std::uint32_t>(wanted)) != 0;
}

// Arities count the command's own name.
constexpr int exactly(int count) { return count; }
constexpr int at_least(int count) { return -count; }

// Key positions as COMMAND reports them. A negative `last` counts from the end.
struct KeyRange {
  int first = 0;
  int last = 0;
  int step = 0;
};
constexpr KeyRange kOneKey{1, 1, 1};
constexpr KeyRange kTwoKeys{1, 2, 1};
constexpr KeyRange kAllKeys{1, -1, 1};

// Finds the keys that a KeyRange cannot describe. The arity has been checked, and nothing else.
using PositionVisitor = FunctionRef<void(std::size_t position)>;
using KeyFinder = void (*)(Argv argv, PositionVisitor visit);

void visit_counted_keys(Argv argv, std::size_t count_position, std::size_t step, PositionVisitor visit);
// A KeyFinder for "numkeys key [key ...]", with numkeys at this position.
template <std::size_t kCountPosition, std::size_t kStep = 1>
void counted_keys(Argv argv, PositionVisitor visit) {
  visit_counted_keys(argv, kCountPosition, kStep, visit);
}

struct KeyUse {
  std::string_view name;
  bool reads;
  bool writes;
};

// The module that added a command to the table, for the command's handler to act on.
class Owner {
 public:
  Owner() = default;
  template <typename Module>
  explicit Owner(Module* module) : module_(module), type_(&typeid(Module)) {}

  template <typename Module>
  Module& as() const {
    REDOUBT_CHECK(type_ != nullptr && *type_ == typeid(Module));
    return *static_cast<Module*>(module_);
  }

 private:
  void* module_ = nullptr;
  const std::type_info* type_ = nullptr;
};

struct Command {
  std::string_view name;  // Lower case. A subcommand is "client|list"; its container and HELP are made for it.
  int arity = 0;
  Flag flags = Flag::kNone;
  KeyRange keys;
  KeyFinder more_keys = nullptr;  // Keys besides those of `keys`.
  int member = 0;  // The position of a name that is looked up in a collection, for Lookahead. -1 means the last.
  // The ACL permission that each key needs, the last letter repeating: r(ead), w(rite), b(oth), n(either),
  // c(onditional): write, and read too with a GET or IF... option, or f(ields): read, and write too unless every step
  // is a GET. If empty, "w" for a write and "r" otherwise.
  std::string_view access;
  Acl acl = Acl::kNone;
  Status (*handler)(Call&) = nullptr;
  // The flags of one call, where they depend on it: a script may or may not write.
  Flag (*flags_of_call)(const Command&, const Client&, Argv) = nullptr;
  std::string_view syntax;  // After the name: "key value [NX | XX] [EX seconds]".
  std::string_view summary;
  // Set by the table.
  std::size_t id = 0;
  Owner owner;

  bool has(Flag wanted) const { return has_any(flags, wanted); }
  bool accepts(std::size_t count) const {
    return arity >= 0 ? count == static_cast<std::size_t>(arity) : count >= static_cast<std::size_t>(-arity);
  }
  void for_each_key(Argv argv, FunctionRef<void(const KeyUse&)> visit) const;
};

}  // namespace redoubt::server
