#include "server/features/pubsub/commands.h"

#include "server/engine/client.h"
#include "server/engine/command_table.h"
#include "server/features/pubsub/outbox.h"
#include "server/features/pubsub/pubsub.h"

namespace redoubt::server {
namespace {

using Kind = PubSub::Kind;

// Confirmations are pushes, which CLIENT REPLY does not silence.
void write_confirmations(Call& call, FunctionRef<void(resp::Writer&)> write) {
  const bool is_silenced = call.client.replies != Client::Replies::kOn && call.client.connected();
  is_silenced ? call.client.push(write) : write(call.reply);
}

template <Kind kKind>
Status subscribe(Call& call) {
  if (!call.client.connected()) return error("ERR {} needs a connection", to_upper(call.command.name));
  write_confirmations(call, [&](resp::Writer& out) {
    for (const std::string_view name : call.args.rest()) call.owner<PubSub>().subscribe(call.client, kKind, name, out);
  });
  return {};
}

template <Kind kKind>
Status unsubscribe(Call& call) {
  PubSub& pubsub = call.owner<PubSub>();
  const Argv named = call.args.rest();
  const PubSub::Names& all = pubsub.subscriptions(call.client, kKind);
  const auto names = named.empty() ? std::vector<std::string>(all.begin(), all.end())
                                   : std::vector<std::string>(named.begin(), named.end());
  write_confirmations(call, [&](resp::Writer& out) {
    for (const std::string& name : names) pubsub.unsubscribe(call.client, kKind, name, out);
    if (names.empty()) pubsub.unsubscribe(call.client, kKind, std::nullopt, out);
  });
  return {};
}

template <Kind kKind>
Status publish(Call& call) {
  PubSub& pubsub = call.owner<PubSub>();
  const std::string_view channel = call.argv[1];
  const std::string_view message = call.argv[2];
  const std::size_t receivers =
      kKind == Kind::kShard ? pubsub.publish_to_shard(channel, message) : pubsub.publish(channel, message);
  pubsub.outbox().pass_on(call, kKind == Kind::kShard);
  call.reply.integer(static_cast<std::int64_t>(receivers));
  return {};
}

template <Kind kKind>
Status channels(Call& call) {
  if (call.argv.size() > 3) return bad_subcommand(call.argv);
  std::vector<std::string_view> names;
  for (const auto& [name, clients] : call.owner<PubSub>().audiences(kKind)) {
    if (call.args.done() || glob_match(call.args.peek(), name)) names.push_back(name);
  }
  call.reply.bulks(names);
  return {};
}

template <Kind kKind>
Status numsub(Call& call) {
  const PubSub::Audiences& audiences = call.owner<PubSub>().audiences(kKind);
  call.reply.array(2 * call.args.remaining());
  for (const std::string_view name : call.args.rest()) {
    const auto found = audiences.find(name);
    call.reply.field(name).integer(found == audiences.end() ? 0 : std::ssize(found->second));
  }
  return {};
}

Status numpat(Call& call) {
  call.reply.integer(std::ssize(call.owner<PubSub>().audiences(Kind::kPattern)));
  return {};
}

constexpr Flag kAsks = Flag::kPubSub | Flag::kLoading | Flag::kStale;
constexpr Flag kLeaves = kAsks | Flag::kNoScript;
constexpr Flag kJoins = kLeaves | Flag::kDenyOom;
constexpr Flag kSends = kAsks | Flag::kFast | Flag::kMayReplicate;

constexpr Command kCommands[] = {
    {.name = "subscribe",
     .arity = at_least(2),
     .flags = kJoins,
     .handler = subscribe<Kind::kChannel>,
     .syntax = "channel [channel ...]",
     .summary = "Listens to channels."},
    {.name = "psubscribe",
     .arity = at_least(2),
     .flags = kJoins,
     .handler = subscribe<Kind::kPattern>,
     .syntax = "pattern [pattern ...]",
     .summary = "Listens to the channels that match patterns."},
    {.name = "ssubscribe",
     .arity = at_least(2),
     .flags = kJoins | Flag::kShardChannels,
     .keys = kAllKeys,
     .handler = subscribe<Kind::kShard>,
     .syntax = "channel [channel ...]",
     .summary = "Listens to shard channels."},
    {.name = "unsubscribe",
     .arity = at_least(1),
     .flags = kLeaves,
     .handler = unsubscribe<Kind::kChannel>,
     .syntax = "[channel [channel ...]]",
     .summary = "Stops listening to channels."},
    {.name = "punsubscribe",
     .arity = at_least(1),
     .flags = kLeaves,
     .handler = unsubscribe<Kind::kPattern>,
     .syntax = "[pattern [pattern ...]]",
     .summary = "Stops listening to patterns."},
    {.name = "sunsubscribe",
     .arity = at_least(1),
     .flags = kLeaves | Flag::kShardChannels,
     .keys = kAllKeys,
     .handler = unsubscribe<Kind::kShard>,
     .syntax = "[channel [channel ...]]",
     .summary = "Stops listening to shard channels."},
    {.name = "publish",
     .arity = exactly(3),
     .flags = kSends,
     .handler = publish<Kind::kChannel>,
     .syntax = "channel message",
     .summary = "Sends a message to a channel's listeners."},
    {.name = "spublish",
     .arity = exactly(3),
     .flags = kSends | Flag::kShardChannels,
     .keys = kOneKey,
     .handler = publish<Kind::kShard>,
     .syntax = "channel message",
     .summary = "Sends a message to a shard channel's listeners."},
    {.name = "pubsub|channels",
     .arity = at_least(2),
     .flags = kAsks,
     .handler = channels<Kind::kChannel>,
     .syntax = "[pattern]",
     .summary = "Names the channels that have listeners."},
    {.name = "pubsub|shardchannels",
     .arity = at_least(2),
     .flags = kAsks,
     .handler = channels<Kind::kShard>,
     .syntax = "[pattern]",
     .summary = "Names the shard channels that have listeners."},
    {.name = "pubsub|numsub",
     .arity = at_least(2),
     .flags = kAsks,
     .handler = numsub<Kind::kChannel>,
     .syntax = "[channel [channel ...]]",
     .summary = "Counts channels' listeners."},
    {.name = "pubsub|shardnumsub",
     .arity = at_least(2),
     .flags = kAsks,
     .handler = numsub<Kind::kShard>,
     .syntax = "[channel [channel ...]]",
     .summary = "Counts shard channels' listeners."},
    {.name = "pubsub|numpat",
     .arity = exactly(2),
     .flags = kAsks,
     .handler = numpat,
     .summary = "Counts the patterns that have listeners."},
};

}  // namespace

void add_pubsub_commands(CommandTable& commands, PubSub& pubsub) { commands.add("pubsub", kCommands, &pubsub); }

}  // namespace redoubt::server
