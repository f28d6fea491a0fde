#include "server/features/pubsub/outbox.h"

#include <utility>

#include "server/data/keyspace/context.h"
#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/dispatcher.h"
#include "server/engine/effects.h"
#include "server/engine/proxy_hooks.h"

namespace redoubt::server {
namespace {

// Half of what the relay queues for a node, since all that is held may be released at once.
constexpr std::size_t kMostHeldBytes = 16 << 20;

}  // namespace

Outbox::Outbox(net::Scheduler& scheduler, const KeyspaceContext& keyspace, Dispatcher& dispatcher, Effects& effects,
               OutputHold& output_hold)
    : keyspace_(keyspace),
      dispatcher_(dispatcher),
      effects_(effects),
      output_hold_(output_hold),
      sender_(scheduler, [this] { send_released(); }) {
  enabled = false;
  dispatcher.add_gate(GateOrder::kReplicas, *this);
  output_hold.advanced.connect([this](Ticket) {
    if (!held_.empty()) sender_.soon();
  });
}

void Outbox::pass_on(Call& call, bool to_shard) {
  const std::string_view channel = call.argv[1];
  const std::string_view message = call.argv[2];
  if (Client* client = dispatcher_.running_client(); client != nullptr && client->proxy) client->proxy->on_publish();
  const bool is_relayed = relay && !to_shard;
  if (is_relayed ? keyspace_.running.from_stream : keyspace_.replica) return;
  if (!holds_messages && held_.empty()) {
    return is_relayed ? relay(channel, message) : call.replicate({call.command.name, channel, message});
  }
  held_.push_back({output_hold_.open_ticket(), to_shard, buffer::String(channel), buffer::String(message)});
  count(bytes_ + held_.back().bytes());
}

void Outbox::drop_unreleased() {
  for (; !held_.empty() && held_.back().ticket > output_hold_.released(); held_.pop_back()) {
    count(bytes_ - held_.back().bytes());
  }
}

Verdict Outbox::admit(const Request& request) {
  const bool may_publish = request.has(Flag::kMayReplicate) ||
                           (request.may_write() && has_any(request.command.acl, Acl::kScripting | Acl::kTransaction));
  return may_publish ? Verdict::postpone() : Verdict::admit();
}

void Outbox::send_released() {
  while (!held_.empty() && held_.front().ticket <= output_hold_.released()) {
    const Held held = std::move(held_.front());
    held_.pop_front();
    count(bytes_ - held.bytes());
    if (relay && !held.to_shard) {
      relay(held.channel, held.message);
    } else if (!keyspace_.replica) {
      const std::string_view effect[] = {held.to_shard ? "spublish" : "publish", held.channel, held.message};
      dispatcher_.run_chore([&] { effects_.add(Effect::kAnyDb, effect); });
    }
  }
}

void Outbox::count(std::size_t bytes) {
  bytes_ = bytes;
  if (std::exchange(enabled, bytes_ > kMostHeldBytes) && !enabled) dispatcher_.reconsider();
}

}  // namespace redoubt::server
