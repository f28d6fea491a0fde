// A client's subscriptions. The proxy confirms and counts them itself, since no one node need have them all.
#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>

#include "proxy/commands/catalog.h"

namespace redoubt::proxy {

enum class Topic : std::uint8_t { kChannel, kPattern, kShard };
constexpr std::array kTopics{Topic::kChannel, Topic::kPattern, Topic::kShard};

Topic topic_of(std::string_view word);  // Of a command or a push, in lower case: "psubscribe", "smessage".
std::string subscription_request(Topic topic, bool subscribes, std::string_view name);
// Whether it may match a keyspace notification. Those stay on the group where they happen.
bool needs_every_group(Topic topic, std::string_view name);

class Subscriptions {
 public:
  using Names = std::set<std::string, std::less<>>;

  Names& of(Topic topic) { return names_[static_cast<std::size_t>(topic)]; }
  const Names& of(Topic topic) const { return names_[static_cast<std::size_t>(topic)]; }
  bool empty() const { return names_[0].empty() && names_[1].empty() && names_[2].empty(); }

  // Carries out SUBSCRIBE, UNSUBSCRIBE or one of their kin, and writes its confirmations.
  void apply(const Command& command, Argv names, resp::Writer& reply);

 private:
  void confirm(const Command& command, std::optional<std::string_view> name, resp::Writer& reply) const;

  std::array<Names, kTopics.size()> names_;
};

// The front of a push from a node.
struct PushHead {
  std::string_view kind;  // "message", "invalidate". Empty for a line of MONITOR.
  std::string_view rest;  // Its other elements, in RESP.
  std::string_view name;  // The first of those, if it is a string.
};
PushHead head_of_push(std::string_view push);

}  // namespace redoubt::proxy
