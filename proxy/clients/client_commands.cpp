// What a client's commands mean to the proxy, as they are taken and as they are answered.
#include <algorithm>

#include "common/base/text.h"
#include "common/resp/errors.h"
#include "proxy/clients/client.h"
#include "proxy/commands/parts.h"
#include "proxy/commands/timeouts.h"

namespace redoubt::proxy {
namespace {

bool is_plain(Handling handling) { return handling < Handling::kMulti; }

bool changes_state(Handling handling) {
  return handling == Handling::kIdentity || handling == Handling::kSetting || handling == Handling::kTracking ||
         handling == Handling::kMonitor;
}

bool spans_groups(Handling handling) {
  return handling == Handling::kEverySlot || handling == Handling::kScan || handling == Handling::kEveryGroup;
}

bool runs_in_multi(Handling handling) {
  return handling == Handling::kMulti || handling == Handling::kExec || handling == Handling::kDiscard ||
         handling == Handling::kWatch || handling == Handling::kReset || handling == Handling::kQuit;
}

// The proxy could not follow what the others would do to the connection in the middle of a transaction's reply.
bool may_be_queued(const Command& command) {
  const Handling handling = command.handling;
  return command.in_transactions &&
         (is_plain(handling) || handling == Handling::kPing || handling == Handling::kUnwatch ||
          handling == Handling::kSetting || command.name == "select");
}

}  // namespace

bool Client::is_locked() {
  is_admitted_ |= state_.has_logged_in() || !context_.groups.needs_login();
  return !is_admitted_;
}

// Returns false, having done nothing, if the request must wait until no other is under way.
bool Client::take(Argv argv, std::string_view wire) {
  const Result<const Command*> found = context_.groups.catalog().find(argv);
  const bool is_queued = transaction_ && found && !runs_in_multi((*found)->handling);
  const std::optional<Slot> slot = found ? (*found)->slot(argv) : std::nullopt;
  if (!found && watch_ && !(queue_.empty() && upkeep_.empty())) return false;  // It may end the WATCH.
  if (found && !is_queued && !(queue_.empty() && upkeep_.empty()) && must_wait(**found, argv, slot)) return false;

  ++context_.stats.requests;
  if (queue_.empty()) map_serial_ = context_.groups.map_serial();
  mutes_this_ = replies_ != Replies::kOn;
  if (replies_ == Replies::kSkipNext) replies_ = Replies::kOn;
  if (!found) {
    take_invalid(argv[0], found.error());
    return true;
  }
  const Command& command = **found;
  if (is_queued) {
    take_queued(command, argv, wire, slot);
  } else if (state_.protocol() == resp::Protocol::kResp2 && !subscriptions_.empty() &&
             !resp::is_allowed_while_subscribed(command.name)) {
    refuse(resp::not_while_subscribed(command.name));
  } else if (is_plain(command.handling)) {
    take_plain(command, argv, wire, slot);
  } else {
    take_special(command, argv, wire);
  }
  return true;
}

bool Client::must_wait(const Command& command, Argv argv, std::optional<Slot> slot) const {
  const Handling handling = command.handling;
  if (!is_plain(handling)) {
    const bool ends_watch =
        handling == Handling::kExec || handling == Handling::kDiscard || handling == Handling::kUnwatch;
    if (ends_watch && watch_) return true;
    if (handling == Handling::kExec && transaction_ && !transaction_->queued.settings.empty()) return true;
    // An earlier EXEC that followed its slot to the watched key's group would take the WATCH for its own.
    if (handling == Handling::kWatch) return true;
    if (changes_state(handling) || handling == Handling::kSubscribe || handling == Handling::kUnsubscribe ||
        handling == Handling::kReset) {
      return true;
    }
    if (handling != Handling::kExec && handling != Handling::kPing && handling != Handling::kCaching) {
      return false;
    }
  }
  if (command.timeout != TimeoutPlace::kNone && may_block(command, argv)) return true;
  if (queue_.empty()) return false;
  if (map_serial_ != context_.groups.map_serial()) return true;
  if (reads_replicas_ && !uses_replica(command, slot)) return true;
  if (!context_.groups.is_spread()) return false;
  // A message must not overtake the write that it announces.
  const bool is_keyless = handling == Handling::kExec
                              ? transaction_ && !transaction_->slot
                              : !slot && !spans_groups(handling) && (command.may_write || command.only_reads);
  return is_keyless && std::ranges::any_of(lanes_, [&](const auto& entry) {
           return !entry.second.is_idle() && entry.second.link() != context_.groups.home().primary;
         });
}

void Client::take_invalid(std::string_view name, const Error& fault) {
  if (resp::looks_like_http(name)) return close(CloseCause::kProtocolError, "it sent an HTTP request");
  if (!equals_ignore_case(name, "exec")) return refuse(fault);
  transaction_.reset();
  unwatch();
  refuse(resp::transaction_discarded(fault));
}

void Client::take_plain(const Command& command, Argv argv, std::string_view wire, std::optional<Slot> slot) {
  const bool to_replica = uses_replica(command, slot);
  reads_replicas_ = to_replica;
  const bool shares = command.handling == Handling::kEval && context_.groups.is_spread() && is_admitted_;
  if (shares) share_script(argv[1]);
  if (command.name == "script|flush") context_.shared_scripts.clear();
  Request& request = enqueue(&command, wire);
  request.slot = slot;
  request.writes = command.may_write;
  request.has_many_keys = argv.size() > 2;
  request.allows_replica = to_replica;
  request.awaits_upkeep = shares && !upkeep_.empty();
  if (command.timeout != TimeoutPlace::kNone && may_block(command, argv)) {
    is_alone_ = request.blocks = true;
    request.details().began = context_.loop.now();
  }
  if (!caching_.empty()) {
    request.details().lead = std::exchange(caching_, {});
    request.details().lead_count = 1;
  }
  place(request);
}

void Client::take_special(const Command& command, Argv argv, std::string_view wire) {
  const Handling handling = command.handling;
  const bool needs_no_login = handling == Handling::kIdentity || handling == Handling::kReset ||
                              handling == Handling::kQuit || handling == Handling::kPing ||
                              handling == Handling::kSetting;
  if (!needs_no_login && is_locked()) return refuse({resp::kNoAuth});
  const auto ok = [](resp::Writer& reply) { reply.ok(); };
  switch (handling) {
    case Handling::kMulti:
      if (transaction_) return answer_here([](resp::Writer& reply) { reply.error(resp::kNestedMulti); });
      transaction_ = std::make_unique<Transaction>();
      transaction_->queued.lead_count = caching_.empty() ? 1 : 2;
      transaction_->queued.lead = std::exchange(caching_, {}).append(wire);
      return answer_here(ok);
    case Handling::kExec:
      return take_exec(command, wire);
    case Handling::kDiscard:
      if (!std::exchange(transaction_, nullptr)) return refuse({resp::kDiscardWithoutMulti});
      [[fallthrough]];
    case Handling::kUnwatch:
      unwatch();
      return answer_here(ok);
    case Handling::kWatch:
      if (transaction_) return answer_here([](resp::Writer& reply) { reply.error(resp::kWatchInMulti); });
      if (!watch_) watch_ = Watch{};
      return take_plain(command, argv, wire, command.slot(argv));
    case Handling::kCaching:
      return take_caching(command, argv, wire);
    case Handling::kReplyMode:
      return take_reply_mode(argv[2]);
    case Handling::kPing:
      if (state_.protocol() == resp::Protocol::kResp3 || subscriptions_.empty() || argv.size() > 2) break;
      return answer_here([&](resp::Writer& reply) { reply.bulks({"pong", argv.size() == 2 ? argv[1] : ""}); });
    case Handling::kUnsubscribe: {
      ByteBuffer confirmations;
      resp::Writer writer(confirmations, state_.protocol());
      subscriptions_.apply(command, argv.subspan(1), writer);
      Request& request = enqueue(nullptr, {});
      is_alone_ = request.awaits_upkeep = true;
      request.is_muted = false;  // A confirmation is a push.
      place_subscriptions();
      return settle(request, confirmations.view());
    }
    case Handling::kReset:
      reset();
      return answer_here([](resp::Writer& reply) { reply.simple("RESET"); });
    case Handling::kQuit:
      is_finishing_ = true;
      return answer_here(ok);
    case Handling::kTracking:
      if (const std::uint64_t id = tracking_mode_of(argv).redirect; id != 0 && !context_.clients.contains(id)) {
        return refuse({resp::kNoSuchRedirect});
      }
      break;
    case Handling::kMonitor:
      if (state_.is_monitoring()) return answer_here(ok);
      break;
    default:
      break;
  }
  take_plain(command, argv, wire, command.slot(argv));
  is_alone_ = handling != Handling::kPing;
}

void Client::take_queued(const Command& command, Argv argv, std::string_view wire, std::optional<Slot> slot) {
  if (!may_be_queued(command)) return refuse({resp::kNotInTransaction});
  Transaction& transaction = *transaction_;
  if (changes_state(command.handling)) transaction.queued.settings.emplace_back(transaction.count, wire);
  if (command.handling == Handling::kEval && context_.groups.is_spread()) transaction.scripts.emplace_back(argv[1]);
  transaction.queued.lead += wire;
  ++transaction.queued.lead_count;
  ++transaction.count;
  transaction.writes |= command.may_write;
  transaction.crosses_slots |= spans_groups(command.handling) || (slot && transaction.slot && slot != transaction.slot);
  if (slot) transaction.slot = slot;
  answer_here([](resp::Writer& reply) { reply.simple("QUEUED"); });
}

void Client::take_exec(const Command& command, std::string_view wire) {
  const std::unique_ptr<Transaction> transaction = std::move(transaction_);
  if (!transaction) return refuse({resp::kExecWithoutMulti});
  if (transaction->failed || (watch_ && watch_->is_broken)) {
    unwatch();
    return answer_here(
        [&](resp::Writer& reply) { transaction->failed ? reply.error(resp::kEarlierErrors) : reply.null_array(); });
  }
  for (const std::string& script : transaction->scripts) share_script(script);
  reads_replicas_ = false;
  Request& request = enqueue(&command, wire);
  request.weight += transaction->queued.lead.size();
  window_bytes_ += transaction->queued.lead.size();
  request.details() = std::move(transaction->queued);
  request.slot = transaction->slot || !watch_ ? transaction->slot : watch_->slot;
  request.writes = transaction->writes;
  request.crosses_slots = transaction->crosses_slots;
  request.is_guarded = watch_ && watch_->is_held;
  is_alone_ = watch_ || !request.details().settings.empty();
  place(request);
}

void Client::take_caching(const Command& command, Argv argv, std::string_view wire) {
  const TrackingMode& mode = state_.tracking();
  const bool is_valid =
      equals_ignore_case(argv[2], "yes") ? mode.opts_in : equals_ignore_case(argv[2], "no") && mode.opts_out;
  if (!is_valid) return take_plain(command, argv, wire, std::nullopt);  // For the node's words.
  caching_ = wire;
  answer_here([](resp::Writer& reply) { reply.ok(); });
}

void Client::take_reply_mode(std::string_view mode) {
  if (equals_ignore_case(mode, "on")) {
    replies_ = Replies::kOn;
    mutes_this_ = false;
    answer_here([](resp::Writer& reply) { reply.ok(); });
  } else if (equals_ignore_case(mode, "off")) {
    replies_ = Replies::kOff;
  } else if (!equals_ignore_case(mode, "skip")) {
    refuse({"ERR syntax error"});
  } else if (replies_ == Replies::kOn) {
    replies_ = Replies::kSkipNext;
  }
}

void Client::reset() {
  listener_ = nullptr;
  lanes_.clear();
  state_.reset(context_.groups.needs_login());
  subscriptions_ = {};
  transaction_.reset();
  watch_.reset();
  caching_.clear();
  replies_ = Replies::kOn;
  mutes_this_ = is_admitted_ = missed_invalidations_ = false;
}

void Client::unwatch() {
  if (!std::exchange(watch_, std::nullopt)) return;
  for (auto& [serial, lane] : lanes_) lane.unwatch();
}

Request& Client::enqueue(const Command* command, std::string_view wire) {
  Request& request = *queue_.emplace_back(context_.requests.take());
  note_progress();
  request.command = command;
  request.wire.append(wire);
  request.is_muted = mutes_this_;
  window_bytes_ += request.weight = wire.size();
  return request;
}

void Client::answer_here(FunctionRef<void(resp::Writer&)> write) {
  if (mutes_this_) return;
  ByteBuffer later;
  resp::Writer writer(queue_.empty() ? output_ : later, state_.protocol());
  write(writer);
  if (!queue_.empty()) settle(enqueue(nullptr, {}), later.view());
}

void Client::refuse(const Error& refusal) {
  if (transaction_) transaction_->failed = true;
  answer_here([&](resp::Writer& reply) { reply.error(refusal.message); });
}

void Client::on_answer(Lane& lane, Request& request, std::string_view reply) {
  request.lane = nullptr;
  if (is_closed_) return;
  if (request.is_upkeep) return on_upkeep_answer(lane, request, reply);
  if (!request.details_ && is_plain(request.command->handling)) [[likely]] {
    return settle(request, reply);
  }
  const Request::Details& details = request.details_if_any();
  if (details.whole != nullptr) return on_part_answer(request, reply);
  if (request.command->handling == Handling::kScan && !details.scope.empty()) {
    return settle(request, continue_scan(reply, details.scope.ranges().front()));
  }
  on_special_answer(lane, request, reply);
}

void Client::on_conflict(Lane& lane, Request& request) {
  on_answer(lane, request, state_.protocol() == resp::Protocol::kResp3 ? "_\r\n" : "*-1\r\n");
}

void Client::on_part_answer(Request& part, std::string_view reply) {
  Request& whole = *part.details().whole;
  part.reply = reply;
  held_bytes_ += reply.size();
  if (--whole.details().parts_left > 0) return;
  std::vector<PartReply> replies;
  std::size_t failures = 0;
  bool timed_out = false;
  for (const std::unique_ptr<Request>& each : whole.details().parts) {
    held_bytes_ -= each->reply.size();
    if (each->is_optional) continue;
    replies.push_back({each->reply, each->details().positions});
    failures += each->reply.starts_with('-') ? 1 : 0;
    timed_out |= each->timed_out;
  }
  // An error would say that nothing has changed. Groups may differ over a library, though, and that error is the
  // answer.
  const bool is_torn = failures > 0 && failures < replies.size() && whole.writes &&
                       (timed_out || whole.command->handling != Handling::kEveryGroup);
  if (is_torn)
    return close(CloseCause::kPartialWrite, fmt::format("only a part of its {} has run", whole.command->name));
  settle(whole, merge_replies(whole.command->merge, replies, state_.protocol(), context_.random));
}

void Client::on_special_answer(Lane& lane, Request& request, std::string_view reply) {
  const Command& command = *request.command;
  const bool failed = reply.starts_with('-');
  if (command.handling == Handling::kExec) {
    if (is_alone_ && &request == queue_.back().get()) unwatch();
    apply_queued_settings(request, reply);
  } else if (failed) {
    // What follows would run as another user, in another database, or with nothing watched.
    is_finishing_ |= request.timed_out && command.handling == Handling::kIdentity;
    if (request.timed_out && command.handling == Handling::kWatch) watch_->is_broken = true;
  } else if (command.handling == Handling::kWatch) {
    lane.is_watching = watch_->is_held = true;
    watch_->crosses_slots |= watch_->slot && watch_->slot != request.slot;
    watch_->slot = request.slot;
  } else if (changes_state(command.handling)) {
    apply_setting(request.wire, &lane);
    request.awaits_upkeep = state_.listens_to_every_group();
    place_subscriptions();
  } else if (command.handling == Handling::kSubscribe) {
    const std::vector<std::string_view> argv = arguments_of(request.wire);
    lane.subscriptions.of(topic_of(command.name)).insert(argv.begin() + 1, argv.end());
    ByteBuffer confirmations;
    resp::Writer writer(confirmations, state_.protocol());
    subscriptions_.apply(command, Argv(argv).subspan(1), writer);
    request.awaits_upkeep = true;
    request.is_muted = false;  // A confirmation is a push.
    if (context_.groups.is_spread()) place_subscriptions();
    return settle(request, confirmations.view());
  }
  settle(request, reply);
}

void Client::apply_setting(std::string_view request, const Lane* applied_on) {
  const std::string user = state_.user();
  state_.apply(request);
  for (auto& [serial, lane] : lanes_) {
    if (state_.user() != user) lane.end_session();
    if (&lane != applied_on) lane.set_up(request);
  }
}

// The reply may have come from the record, so even the lane that ran them may lack them.
void Client::apply_queued_settings(const Request& exec, std::string_view reply) {
  if (exec.details_if_any().settings.empty()) return;
  const Result<std::optional<resp::Value>> results = resp::take_value(reply);
  if (!results || !*results) return;
  for (const auto& [place, setting] : exec.details_if_any().settings) {
    if (place < (*results)->items.size() && !(*results)->items[place].is_error()) apply_setting(setting, nullptr);
  }
}

}  // namespace redoubt::proxy
