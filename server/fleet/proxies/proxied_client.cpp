#include "server/fleet/proxies/proxied_client.h"

#include <algorithm>

#include "common/base/log.h"
#include "server/data/keyspace/context.h"
#include "server/durability/replication/stream.h"
#include "server/engine/clients.h"
#include "server/engine/effects.h"
#include "server/features/access/access.h"
#include "server/features/access/user.h"
#include "server/fleet/cluster/cluster.h"
#include "server/fleet/cluster/slot_drop.h"
#include "server/fleet/proxies/sessions.h"

namespace redoubt::server {
namespace {

using tunnel::FrameKind;
using Outcome = Dispatcher::Outcome;

constexpr std::string_view kFullCause = "FULL";

// Whether the refusal says something of this node or of this moment, and not of the request.
std::optional<FrameKind> kind_of_retry(const Error& refusal) {
  constexpr std::string_view kCodes[] = {"MOVED",    "CLUSTERDOWN", "LOADING", "MASTERDOWN",
                                         "READONLY", "NOREPLICAS",  "MISCONF", "UNBLOCKED"};
  const std::string_view code = std::string_view(refusal.message).substr(0, refusal.message.find(' '));
  if (code == kFullCause) return FrameKind::kFull;
  return std::ranges::find(kCodes, code) == std::end(kCodes) ? std::nullopt : std::optional(FrameKind::kRefused);
}

void put_header(ByteBuffer& output, std::size_t start, FrameKind kind) {
  output.insert(start, tunnel::FrameHeader(kind, output.size() - start).view());
}

// For a group that has gained slots since the flush began. Their last owner has flushed them.
Status flush_scope(Call& call) {
  if (!call.args.accept("async")) call.args.accept("sync");
  TRY(call.args.finish());
  const SlotSet& slots = call.owner<SlotSet>();
  call.databases().drop_slots(mask_of(slots));
  const std::vector<std::string> words = trim_request(slots);
  call.replicate(std::vector<std::string_view>(words.begin(), words.end()));
  call.reply.ok();
  return {};
}

}  // namespace

ProxiedClient::ProxiedClient(const Services& services, const std::vector<std::optional<Error>>& barred, Client& client,
                             tunnel::Channel& channel)
    : services_(services), barred_(barred), client_(client), channel_(channel) {}

Outcome ProxiedClient::execute(Argv argv, const Dispatcher::Prepared& prepared) {
  choose_unit(prepared.command);
  if (tunnel::is_order(argv)) {
    const std::optional<tunnel::Order> order = tunnel::read_order(argv);
    if (order && follow(*order)) return Outcome::kAnswered;
    log::warn("closing client {}: its proxy gave an order that is not understood", to_string(client_.remote));
    client_.close();
    return Outcome::kFailed;
  }
  const Command* command = prepared.command;
  if (refusing_) return Outcome::kFailed;
  if (split_ && !split_->is_checked) [[unlikely]] {
    return check_whole(command, argv);
  }
  if (lead_failure_) [[unlikely]] {
    if (lead_left_ == 0) return refuse(command, *std::exchange(lead_failure_, std::nullopt));
    --lead_left_;
    return Outcome::kFailed;
  }
  if (one_group_ && services_.facts.slots_spread) return refuse(nullptr, {"MOVED the slots have been spread"});
  if (numbered_left_ > 0 && !services_.sessions.has_room(session_->replies.bytes() + noted_.bytes())) {
    return refuse(nullptr, Error{std::string(kFullCause)});
  }
  if (command != nullptr && barred_[command->id]) return refuse(command, *barred_[command->id]);
  if (split_ && split_->denial && lead_left_ == 0) return refuse(command, Error(*split_->denial));
  if (scope_ && lead_left_ == 0 && command != nullptr) return execute_in_scope(argv, prepared);
  return services_.dispatcher.execute(client_, argv, prepared);
}

// Only commands that do no more than use their keys share a unit. Others may look at the stream, fork, or wait.
void ProxiedClient::choose_unit(const Command* command) {
  constexpr std::size_t kLongestUnit = 64 * 1024;
  Dispatcher& dispatcher = services_.dispatcher;
  const bool may_share = numbered_left_ > 0 && lead_left_ == 0 && !client_.transaction && command != nullptr &&
                         command->keys.first > 0 && command->has(Flag::kWrite | Flag::kReadOnly) &&
                         !command->has(Flag::kBlocking) && !dispatcher.busy() &&
                         dispatcher.context.effects.pending_bytes() < kLongestUnit;
  if (may_share) return dispatcher.begin_long_unit(client_);
  if (dispatcher.is_in_long_unit(client_)) dispatcher.end_long_unit();
}

void ProxiedClient::on_unit_end() {
  if (!std::exchange(owes_record_, false)) return;
  services_.sessions.record(*session_, noted_);
  noted_.forget_through(noted_.end() - 1);
}

Outcome ProxiedClient::check_whole(const Command* command, Argv argv) {
  split_->is_checked = true;
  if (command == nullptr || !command->accepts(argv.size())) return Outcome::kAnswered;
  Dispatcher& dispatcher = services_.dispatcher;
  const Verdict verdict = dispatcher.ask_gate(GateOrder::kAccess, dispatcher.request_for(client_, *command, argv));
  if (verdict.refusal) split_->denial = *verdict.refusal;
  return Outcome::kAnswered;
}

Outcome ProxiedClient::refuse(const Command* command, const Error& refusal) {
  services_.dispatcher.reject(client_, command, refusal);
  return Outcome::kFailed;
}

bool ProxiedClient::follow(const tunnel::Order& order) {
  if (const auto* begin = std::get_if<tunnel::Begin>(&order)) {
    refusing_ = false;
    one_group_ = begin->one_group;
    client_.reads_from_replica = begin->from_replica;
    return true;
  }
  // The proxy may have sent this before it heard of a refusal, and does not send it again.
  if (std::holds_alternative<tunnel::Unwatch>(order)) services_.clients.end_transaction(client_);
  if (refusing_) return true;
  if (const auto* number = std::get_if<tunnel::Number>(&order)) return take_numbers(*number);
  if (const auto* lead = std::get_if<tunnel::Lead>(&order)) lead_left_ = lead->count;
  if (const auto* whole = std::get_if<tunnel::Whole>(&order)) split_ = Split{.parts_left = whole->count};
  if (const auto* scope = std::get_if<tunnel::Scope>(&order)) scope_ = scope->slots;
  if (std::holds_alternative<tunnel::EndSession>(order)) detach(/*for_good=*/true);
  return true;
}

bool ProxiedClient::take_numbers(const tunnel::Number& order) {
  // A number at or below one on record never runs again.
  if (!session_ || order.first <= session_->last() || order.first > INT64_MAX) return false;
  number_ = order.first;
  numbered_left_ = order.count;
  noted_.forget_through(order.answered);
  services_.sessions.table().forget_through(*session_, order.answered);
  if (order.count == 0) services_.sessions.replicate_forgetting(session_);
  return true;
}

Outcome ProxiedClient::execute_in_scope(Argv argv, const Dispatcher::Prepared& prepared) {
  const Command& command = *prepared.command;
  const ClusterMap* map = services_.cluster.map();
  const SlotSet owned = map != nullptr ? map->own().slots : SlotSet::all();
  if (!owned.contains(*scope_)) return refuse(nullptr, {"MOVED some of the slots have another owner"});
  if (owned == *scope_ || client_.transaction) return services_.dispatcher.execute(client_, argv, prepared);

  if (command.name == "flushall" || command.name == "flushdb") {
    SlotSet slots = *scope_;
    Command partial = command;
    partial.handler = flush_scope;
    partial.owner = Owner(&slots);
    const Outcome outcome = services_.dispatcher.execute(client_, argv, {&partial, nullptr});
    client_.last_command = &command;
    return outcome;
  }
  constexpr std::string_view kListing[] = {"scan", "keys", "dbsize", "randomkey"};
  if (std::ranges::find(kListing, command.name) == std::end(kListing)) {
    return refuse(&command, error("ERR {} cannot be limited to some slots", command.name));
  }
  SlotMask& hidden = services_.databases.context().hidden_slots;
  const SlotMask usual = std::exchange(hidden, ~mask_of(*scope_));
  const Outcome outcome = services_.dispatcher.execute(client_, argv, prepared);
  hidden = usual;
  return outcome;
}

bool ProxiedClient::on_reply(resp::Writer::Mark mark, bool wrote) {
  ByteBuffer& output = client_.output();
  const auto start = static_cast<std::size_t>(mark);
  const std::string_view reply = output.view().substr(start);
  const bool had_effects = std::exchange(published_, false) || wrote;
  if (refusal_) [[unlikely]] {
    const Error refusal = *std::exchange(refusal_, std::nullopt);
    if (const std::optional<FrameKind> retry = kind_of_retry(refusal)) {
      output.truncate(start);
      start_refusing(*retry, refusal.message);
      return false;
    }
  }
  if (reply.empty() && !client_.closed()) return false;
  if (lead_left_ > 0) {
    --lead_left_;
    if (reply.starts_with('-')) lead_failure_ = Error{std::string(reply.substr(1, reply.size() - 3))};
    output.truncate(start);
    return false;
  }

  scope_.reset();
  if (split_ && --split_->parts_left == 0) split_.reset();
  bool is_on_record = false;
  if (numbered_left_ > 0) {
    // A client that was closed for good may have half a reply.
    const bool is_whole = !client_.closed() || client_.interrupted;
    noted_.add(number_++, is_whole && services_.sessions.may_keep(reply.size()) ? reply : "");
    --numbered_left_;
    is_on_record = owes_record_ |= had_effects;
    if (!services_.dispatcher.is_in_long_unit(client_)) on_unit_end();
  }
  put_header(output, start, is_on_record ? FrameKind::kRecorded : FrameKind::kReply);
  return is_on_record;
}

void ProxiedClient::start_refusing(FrameKind kind, std::string_view cause) {
  client_.output().append(tunnel::FrameHeader(kind, cause.size()).view());
  client_.output().append(cause);
  refusing_ = true;
  numbered_left_ = lead_left_ = 0;
  lead_failure_.reset();
  split_.reset();
  scope_.reset();
  if (client_.transaction) services_.clients.end_transaction(client_);
}

void ProxiedClient::on_block(Argv resolved) {
  push_kind_ = FrameKind::kResolved;
  client_.push([&](resp::Writer& out) { out.bulks(resolved); });
}

void ProxiedClient::on_push(ByteBuffer& output, std::size_t start) {
  put_header(output, start, std::exchange(push_kind_, FrameKind::kPush));
}

void ProxiedClient::on_closed() {
  if (client_.interrupted) channel_.mark_interrupted();
  detach(/*for_good=*/!client_.interrupted);
}

Status ProxiedClient::check_may_attach() const {
  if (!client_.authenticated && services_.access.needs_login()) return Error{resp::kNoAuth};
  if (session_) return error("ERR the client has a session");
  return {};
}

Status ProxiedClient::open_session(const SessionId& id) {
  TRY(check_may_attach());
  attach(TRY(services_.sessions.open(id, client_.user->name)), 1);
  return {};
}

Status ProxiedClient::resume_session(const SessionId& id, Resumption claim) {
  TRY(check_may_attach());
  if (services_.databases.context().replica) return error("ERR only a primary resumes a session");
  std::shared_ptr<Session> session = services_.sessions.table().find(id);
  claim.user = client_.user->name;
  TRY(check_resumption(session.get(), claim));
  if (session->client != nullptr) session->client->interrupt();

  resp::Writer& reply = client_.reply();
  reply.array(session->last() - std::min(session->last(), claim.answered));
  session->replies.for_each([&](std::uint64_t number, std::string_view stored) {
    if (number > claim.answered) reply.bulk(stored);
  });
  attach(std::move(session), claim.link);
  services_.stream.assume_written_by(client_.id);
  return {};
}

void ProxiedClient::attach(std::shared_ptr<Session> session, std::uint64_t link) {
  session_ = std::move(session);
  session_->link = link;
  session_->client = &client_;
  session_->left_at.reset();
}

void ProxiedClient::detach(bool for_good) {
  const std::shared_ptr<Session> session = std::exchange(session_, nullptr);
  numbered_left_ = 0;
  noted_ = {};
  if (!session || session->client != &client_) return;
  session->client = nullptr;
  if (for_good) services_.sessions.end(session);
}

}  // namespace redoubt::server
