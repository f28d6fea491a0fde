// Which lanes a client's requests and subscriptions go to, and what comes back unasked.
#include <algorithm>

#include "common/resp/errors.h"
#include "proxy/clients/client.h"
#include "proxy/commands/parts.h"

namespace redoubt::proxy {
namespace {

// A group keeps what it is sent for good. An application with more than this makes its scripts up as it goes.
constexpr std::size_t kMostSharedScripts = 500;
constexpr std::string_view kAllKeys = "_\r\n";

}  // namespace

Lane& Client::lane_to(const std::shared_ptr<GroupLink>& link) {
  return lanes_.try_emplace(link->serial(), context_, *this, link).first->second;
}

Lane& Client::listening_lane() {
  if (listener_ == nullptr || !listener_->is_open() || listener_->link()->is_retired) {
    listener_ = &lane_to(context_.groups.home().primary);
  }
  return *listener_;
}

// Not while anything is on its way to a primary: the read would be older than the client's own last write.
bool Client::uses_replica(const Command& command, std::optional<Slot> slot) const {
  if (context_.options.replica_zone.empty() || !command.allows_replica || !slot) return false;
  if (watch_ || state_.tracking().is_on || (!queue_.empty() && !reads_replicas_)) return false;
  const std::shared_ptr<GroupLink>& replica = context_.groups.owner(*slot).replica;
  return replica && replica->is_up();
}

void Client::place(Request& request) {
  const Groups& groups = context_.groups;
  const Request::Details& details = request.details_if_any();
  request.assumes_one_group = !groups.is_spread() && details.whole == nullptr && details.scope.empty();
  if (details.group) return lane_to(details.group).add(request);
  if (details.whole != nullptr && !details.scope.empty()) return place_by_scope(request);
  if (!request.assumes_one_group && details.whole == nullptr && spread_out(request)) return;
  if (request.command->handling == Handling::kSubscribe && !request.slot) return listening_lane().add(request);

  const Groups::Group& group = request.slot ? groups.owner(*request.slot) : groups.home();
  const bool to_replica = request.allows_replica && group.replica && group.replica->is_up();
  context_.stats.replica_reads += to_replica ? 1 : 0;
  lane_to(to_replica ? group.replica : group.primary).add(request);
}

// Returns false if the request goes as it is, by its slot.
bool Client::spread_out(Request& request) {
  const Groups& groups = context_.groups;
  const Command& command = *request.command;
  switch (command.handling) {
    case Handling::kSplit:
    case Handling::kSplitPairs: {
      if (!request.has_many_keys) return false;
      const std::vector<std::string_view> argv = arguments_of(request.wire);
      for (SlotPart& each : split_by_slot(command, argv)) {
        Request& part = add_part(request, each.request);
        part.slot = each.slot;
        part.details().positions = std::move(each.positions);
      }
      if (request.writes && request.details_if_any().parts.size() > 1) {
        request.details().outline = without_values(command, argv);
      }
      break;
    }
    case Handling::kEverySlot:
      add_part(request, request.wire).details().scope = SlotSet::all();
      break;
    case Handling::kEveryGroup:
      for (const Groups::Group& group : groups.all()) {
        // A group with no slots is given the others' scripts and functions with its first.
        if (group.slots().empty() && !group.primary->is_up()) continue;
        Request& part = add_part(request, request.wire);
        part.details().group = group.primary;
        part.is_optional = group.slots().empty();
      }
      break;
    case Handling::kWrittenGroups:
      for (const auto& [serial, lane] : lanes_) {
        if (lane.has_session() && !lane.link()->is_retired)
          add_part(request, request.wire).details().group = lane.link();
      }
      break;
    case Handling::kScan:
      request.slot = slot_of_scan(arguments_of(request.wire));
      if (!request.slot) return false;
      request.details().scope = {};
      request.details().scope.add(
          *std::ranges::lower_bound(groups.owner(*request.slot).slots().ranges(), *request.slot, {}, &SlotRange::last));
      return false;
    case Handling::kExec:
      return !check_transaction(request);
    default:
      return false;
  }
  // By index, since placing a part may add others.
  const std::size_t count = request.details_if_any().parts.size();
  for (std::size_t i = 0; i < count; ++i) place(*request.details().parts[i]);
  return count > 0;
}

// Answers it if it cannot run on one group.
bool Client::check_transaction(Request& request) {
  const Groups& groups = context_.groups;
  Lane& target = lane_to((request.slot ? groups.owner(*request.slot) : groups.home()).primary);
  const bool watches_elsewhere = request.is_guarded && std::ranges::any_of(lanes_, [&](const auto& entry) {
                                   return entry.second.is_watching && &entry.second != &target;
                                 });
  if (request.crosses_slots || (watches_elsewhere && (watch_->crosses_slots || watch_->slot != request.slot))) {
    on_answer(target, request, fmt::format("-{}\r\n", resp::kCrossSlot));
    return false;
  }
  if (watches_elsewhere) on_conflict(target, request);
  return !watches_elsewhere;
}

void Client::place_by_scope(Request& part) {
  const SlotSet scope = std::exchange(part.details().scope, {});
  Request* next = &part;
  for (const Groups::Group& group : context_.groups.all()) {
    SlotSet owned = scope & group.slots();
    if (owned.empty()) continue;
    Request& share = next != nullptr ? *std::exchange(next, nullptr) : add_part(*part.details().whole, part.wire);
    share.details().scope = std::move(owned);
    share.deadline = part.deadline;
    lane_to(group.primary).add(share);
  }
}

Request& Client::add_part(Request& whole, std::string_view wire) {
  Request::Details& details = whole.details();
  Request& part = *details.parts.emplace_back(std::make_unique<Request>());
  ++details.parts_left;
  part.command = whole.command;
  part.wire = wire;
  part.writes = whole.writes;
  part.blocks = whole.blocks;
  part.allows_replica = whole.allows_replica;
  part.deadline = whole.deadline;
  part.details().whole = &whole;
  part.details().began = details.began;
  part.details().lead = details.lead;
  part.details().lead_count = details.lead_count;
  return part;
}

void Client::place_again(Lane& lane) {
  for (Lane::Requests requests = lane.take_unplaced(); !requests.empty();) {
    Request& request = requests.front();
    requests.pop_front();
    request.lane = nullptr;
    request.allows_replica = false;
    request.is_upkeep ? on_upkeep_answer(lane, request, {}) : place(request);
  }
}

// So that EVALSHA works for any key, as it does on one server.
void Client::share_script(std::string_view script) {
  std::set<std::size_t>& shared = context_.shared_scripts;
  if (shared.size() >= kMostSharedScripts || !shared.insert(std::hash<std::string_view>()(script)).second) return;
  for (const Groups::Group& group : context_.groups.all()) {
    if (group.primary->is_up()) add_upkeep(lane_to(group.primary), resp::encode_request({"script", "load", script}));
  }
}

void Client::add_upkeep(Lane& lane, std::string wire) {
  Request& request = upkeep_.emplace_back();
  request.wire = std::move(wire);
  request.is_upkeep = true;
  lane.add(request);
}

// An empty reply means that it has not run.
void Client::on_upkeep_answer(Lane& lane, Request& request, std::string_view reply) {
  const std::vector<std::string_view> argv = arguments_of(request.wire);
  const bool has_run = !reply.empty() && !request.timed_out;
  if (argv[0] == "script") {
    if (!has_run) context_.shared_scripts.erase(std::hash<std::string_view>()(argv[2]));
  } else if (!has_run || reply.starts_with("-BUSY") || reply.starts_with("-OOM")) {
    is_unsettled_ = true;
    if (has_run) lane.drop_channel(reply.substr(1));
  } else if (reply.starts_with('-')) {
    close(CloseCause::kStateRefused, reply.substr(1, reply.size() - 3));
  } else if (Subscriptions::Names& held = lane.subscriptions.of(topic_of(argv[0])); argv[0].ends_with("unsubscribe")) {
    held.erase(std::string(argv[1]));
  } else {
    held.emplace(argv[1]);
  }
  upkeep_.erase(std::ranges::find(upkeep_, &request, [](const Request& each) { return &each; }));
}

bool Client::belongs_on(const Lane& lane, Topic topic, std::string_view name) const {
  if (!subscriptions_.of(topic).contains(name) || lane.link()->is_retired) return false;
  if (topic == Topic::kShard) return lane.link() == context_.groups.owner(slot_of(name)).primary;
  return &lane == listener_ || needs_every_group(topic, name);
}

// Whatever cannot be placed now is tried again when a link comes up.
void Client::place_subscriptions() {
  is_unsettled_ = !upkeep_.empty();
  if (is_unsettled_) return;
  const Groups& groups = context_.groups;
  for (auto& [serial, lane] : lanes_) lane.stays_open = false;
  for (const Groups::Group& group : groups.all()) {
    if (state_.listens_to_every_group() && group.primary->is_up()) lane_to(group.primary).stays_open = true;
  }
  for (const Topic topic : kTopics) {
    for (const std::string& name : subscriptions_.of(topic)) {
      const auto want_on = [&](Lane& lane) {
        if (lane.subscriptions.of(topic).contains(name) || !lane.link()->is_up()) return;
        add_upkeep(lane, subscription_request(topic, true, name));
      };
      Lane& main = topic == Topic::kShard ? lane_to(groups.owner(slot_of(name)).primary) : listening_lane();
      want_on(main);
      if (!needs_every_group(topic, name)) continue;
      for (const Groups::Group& group : groups.all()) {
        if (group.primary != main.link()) want_on(lane_to(group.primary));
      }
    }
    for (auto& [serial, lane] : lanes_) {
      for (const std::string& name : lane.subscriptions.of(topic)) {
        if (!belongs_on(lane, topic, name)) add_upkeep(lane, subscription_request(topic, false, name));
      }
    }
  }
}

void Client::on_push(Lane& lane, std::string_view bytes, bool is_notification) {
  const PushHead head = head_of_push(bytes);
  if (head.kind.empty()) return push(bytes);
  if (head.kind == "invalidate") return invalidate(head.rest);
  if (head.kind == "sunsubscribe") {  // The slot has moved.
    lane.subscriptions.of(Topic::kShard).erase(std::string(head.name));
    is_unsettled_ = true;
    return;
  }
  // While a subscription changes lanes, only one of them may speak for it.
  const Topic topic = topic_of(head.kind);
  if (!belongs_on(lane, topic, head.name)) return;
  if (topic != Topic::kShard && !is_notification && &lane != listener_) return;  // Every group has that message.
  if (state_.protocol() == resp::Protocol::kResp3) return push(bytes);
  push("*");
  push(bytes.substr(1));
}

void Client::invalidate(std::string_view keys) {
  const std::uint64_t redirect = state_.tracking().redirect;
  const auto found = context_.clients.find(redirect != 0 ? redirect : id_);
  if (found == context_.clients.end() || found->second->is_closed_) {
    if (state_.protocol() == resp::Protocol::kResp3)
      push(fmt::format(">2\r\n$21\r\ntracking-redir-broken\r\n:{}\r\n", redirect));
    return;
  }
  Client& receiver = *found->second;
  if (receiver.state_.protocol() == resp::Protocol::kResp3) {
    receiver.push(fmt::format(">2\r\n$10\r\ninvalidate\r\n{}", keys));
  } else if (redirect != 0 && !receiver.subscriptions_.empty()) {
    receiver.push(
        fmt::format("*3\r\n$7\r\nmessage\r\n$20\r\n__redis__:invalidate\r\n{}", keys == kAllKeys ? "$-1\r\n" : keys));
  }
  if (&receiver == this) return;
  receiver.flush();
  // The nodes' limits on output do not reach a client that is sent another's invalidations.
  constexpr std::size_t kMostUnreadInvalidations = 32 << 20;
  if (receiver.output_.size() > kMostUnreadInvalidations) {
    receiver.close(CloseCause::kBufferLimit, "it does not read its invalidations");
  }
}

// What it cached, by other connections, while the channel was down has not been watched.
void Client::on_channel_ready(Lane& /*lane*/) {
  if (!missed_invalidations_ || !state_.tracking().broadcasts) return;
  invalidate(kAllKeys);
  missed_invalidations_ = std::ranges::any_of(context_.groups.all(), [&](const Groups::Group& group) {
    const auto found = lanes_.find(group.primary->serial());
    return found == lanes_.end() || !found->second.is_open() || found->second.is_setting_up();
  });
}

void Client::on_channel_lost(Lane& lane) {
  if (lane.is_watching && watch_) watch_->is_broken = true;
  if (lane.link()->replica()) return;
  is_unsettled_ |= !subscriptions_.empty() || state_.listens_to_every_group();
  if (!state_.tracking().is_on) return;
  missed_invalidations_ = true;
  invalidate(kAllKeys);
}

}  // namespace redoubt::proxy
