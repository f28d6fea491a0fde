#include "server/fleet/membership/heartbeat.h"

#include <atomic>
#include <map>
#include <mutex>

#include "common/base/log.h"
#include "common/control/link.h"
#include "server/engine/registry.h"
#include "server/fleet/membership/stand_in.h"
#include "server/protocol/disk_watch.h"

namespace redoubt::server {

using control::NodeStatus;
using topology::SentinelId;

namespace {

constexpr int kKeepaliveSeconds = 30;
constexpr Millis kWatchPeriod{100};
// No reply waits for such a sync, but a power cut would lose all that was written since it began.
constexpr Millis kLongestBackgroundSync{10'000};

NodeStatus without_running_figures(NodeStatus status) {
  status.position.offset = {};
  for (topology::MoveReport& move : status.moves) move.bytes_moved = 0;
  return without_map_version(std::move(status));
}

}  // namespace

class Heartbeat::Thread {
 public:
  explicit Thread(Heartbeat& owner)
      : thread(owner.threads_.start_loop("heartbeat")), owner_(owner), command_thread_(owner.command_thread_) {
    loop.post([this, ports = owner.listeners_.ports()] { start(ports); });
  }

  ~Thread() { thread->stop(); }

  void follow(Roster roster) {
    roster_ = roster;
    pulses->follow(std::move(roster));
    if (announcer_) announcer_->follow(roster_.credentials, !roster_.primary.node.empty());
  }

  void announce(Announcer::Plan plan) {
    announcer_.emplace(loop, std::move(plan), roster_.credentials,
                       Announcer::Handlers{.status = [this] { return current_status(); },
                                           .on_view = [this](topology::NodeView view) { pass_on(std::move(view)); }});
  }

  void serve(std::unique_ptr<net::Connection> connection, control::Greeting greeting,
             control::Credentials credentials) {
    if (greeting.purpose == kPulsePurpose) {
      return pulses->accept(std::move(connection), std::move(greeting), std::move(credentials));
    }
    connection->set_keepalive(kKeepaliveSeconds);
    const std::string from = net::to_string(connection->remote());
    const std::uint64_t id = ++last_id_;
    links_[id] = control::Link::accept(
        loop, std::move(connection), std::move(greeting), std::move(credentials),
        {.on_open = [this, id] { on_open(id); },
         .on_message = [this, id](control::Message message) { on_message(id, std::move(message)); },
         .on_close =
             [this, id, from](const net::Disconnect& why) {
               if (why.cause != net::Disconnect::Cause::kClosed &&
                   std::exchange(complaint_, why.message) != why.message) {
                 log::warn("Closed a control link from {}: {}", from, why.message);
               }
               close(id);
             }});
  }

  void push_status() {
    if (stuck_) return;
    const NodeStatus latest = current_status();
    const std::string line = control::encode(latest);
    for (const auto& [id, link] : links_) {
      if (!link->is_open()) continue;
      link->send_line(line);
      told_[id] = latest;
    }
    if (announcer_) announcer_->on_status_changed();
  }

  void propose(topology::Change change, const std::vector<SentinelId>& voters, Micros patience, Proposed done) {
    const std::uint64_t id = ++last_id_;
    Proposal& proposal = proposals_.try_emplace(id, Proposal{std::move(done), net::Timer(loop)}).first->second;
    for (std::size_t tried = 0; tried < voters.size(); ++tried) {
      const auto found = sentinels_.find(voters[(rank_ + tried) % voters.size()]);
      if (found == sentinels_.end()) continue;
      proposal.link = found->second;
      proposal.next_rank = rank_ + tried + 1;
      proposal.timer.after(patience, [this, id] { finish(id, topology::unavailable("the sentinel did not answer")); });
      return links_.at(proposal.link)->send(control::Propose{id, std::move(change)});
    }
    finish(id, topology::unavailable("no sentinel is connected"));
  }

  const std::unique_ptr<net::LoopThread> thread;
  net::EventLoop& loop = thread->loop();
  std::atomic<Millis> stuck_timeout{};  // Zero means never.
  std::optional<Pulses> pulses;
  std::atomic<bool> is_excused = false;
  std::atomic<bool> has_ticked = false;  // The command thread, which spares it a probe.
  std::mutex mutex;                      // Guards the next three.
  NodeStatus status;
  std::vector<Contact> contacts;
  std::map<SentinelId, Instant> heard;

 private:
  struct Proposal {
    Proposed done;
    net::Timer timer;
    std::uint64_t link = 0;
    std::size_t next_rank = 0;
  };

  void start(const std::vector<Listeners::Port>& ports) {
    pulses.emplace(loop, Pulses::Handlers{.on_change = [this] { on_contacts_changed(); },
                                          .on_reunion =
                                              [this](const topology::Member& member) {
                                                command_thread_.post([this, member] { owner_.on_reunion(member); });
                                              }});
    const auto on_link = [this](std::unique_ptr<net::Connection> connection, control::Greeting greeting) {
      serve(std::move(connection), std::move(greeting), roster_.credentials);
    };
    const auto on_other = [this](const net::Connection::Detached& client) {
      command_thread_.post([this, client] { owner_.listeners_.accept(client(command_thread_)); },
                           net::Urgency::kUrgent);
    };
    stand_in_.emplace(loop, ports, StandIn::Handlers{Heartbeat::serves, on_link, on_other});
    watch_.emplace(loop).every(kWatchPeriod, [this] { watch(); });
  }

  NodeStatus current_status() {
    const std::lock_guard lock(mutex);
    NodeStatus whole = status;
    for (const Contact& contact : contacts) {
      if (contact.state == Contact::State::kHeard) whole.hears.push_back(contact.member.node);
      if (contact.is_missed()) whole.misses.push_back({contact.member.node, contact.timeout, contact.worst_delay});
    }
    whole.disk_hung = is_disk_hung();
    whole.busy = is_busy();
    return whole;
  }

  bool is_disk_hung() const { return writes_.is_hung() || syncs_.is_hung() || other_syncs_.is_hung(); }
  bool is_busy() const { return busy_for_ > Millis(0) || syncs_.is_waiting(); }

  void share_contacts() {
    std::vector<Contact> latest = pulses->contacts();
    const std::lock_guard lock(mutex);
    contacts.swap(latest);
  }

  void on_contacts_changed() {
    share_contacts();
    push_status();
    command_thread_.post([this] { owner_.on_contacts_changed(); });
  }

  void watch() {
    const bool was_hung = is_disk_hung();
    const bool was_busy = is_busy();
    share_contacts();
    watch_command_thread();
    // Writes wait now and then on any disk, while the system catches up with what is dirty.
    writes_.on_look(owner_.disk_calls_.writes.look(), kWatchPeriod, roster_.down_after, false, loop.now());
    syncs_.on_look(owner_.disk_calls_.awaited_syncs.look(), kWatchPeriod, roster_.down_after, roster_.adaptive,
                   loop.now());
    other_syncs_.on_look(owner_.disk_calls_.other_syncs.look(), kWatchPeriod,
                         std::max(roster_.down_after, kLongestBackgroundSync), false, loop.now());
    stand_in_->set_accepting(busy_for_ > Millis(0) && roster_.credentials.secret != nullptr);
    if (is_disk_hung() != was_hung || is_busy() != was_busy) push_status();
    if (is_disk_hung() && !was_hung) log::error("the disk hangs: a write or a sync of the AOF has not returned");
  }

  // Counts periods and reads no clock, so that a pause of the whole process is not held against the command thread.
  void watch_command_thread() {
    if (has_ticked.exchange(false)) {
      busy_for_ = {};
    } else if (probing_.exchange(true)) {
      busy_for_ += kWatchPeriod;
    } else {
      busy_for_ = {};
      command_thread_.post([this] { probing_ = false; });  // Not urgent, so a long script counts as busy.
    }
    const Millis timeout = stuck_timeout;
    const bool stuck = timeout > Millis(0) && busy_for_ >= timeout;
    if (std::exchange(stuck_, stuck) == stuck) return;
    if (stuck) return log::error("the command thread has been busy for stuck-timeout, so this node counts as down");
    log::warn("the command thread is free again");
    for (const auto& [id, ping] : std::exchange(unanswered_, {})) answer(id, ping);
  }

  void answer(std::uint64_t id, control::Ping ping) {
    control::Link& link = *links_.at(id);
    if (stuck_) {
      unanswered_[id] = ping;
      const std::string reason = fmt::format("its command thread has been stuck for {} ms", busy_for_.count());
      return link.send(control::LiveEvent{{.kind = "node_stuck", .message = reason}});
    }
    NodeStatus reply = current_status();
    NodeStatus& told = told_[id];
    told.ping = reply.ping = ping.sequence;
    told.position.offset = reply.position.offset;
    if (ping.brief && reply == told) return link.send(control::Pong{ping.sequence, reply.position.offset});
    link.send(told = std::move(reply));
  }

  void on_open(std::uint64_t id) {
    const control::Identity& peer = links_.at(id)->peer();
    if (peer.program == control::Program::kSentinel) sentinels_[SentinelId{peer.id}] = id;
  }

  void close(std::uint64_t id) {
    links_.erase(id);
    unanswered_.erase(id);
    told_.erase(id);
    own_parts_.erase(id);
    std::erase_if(sentinels_, [&](const auto& entry) { return entry.second == id; });
    for (auto next = proposals_.begin(); next != proposals_.end();) {
      const auto& [proposal_id, proposal] = *next++;
      if (proposal.link == id) finish(proposal_id, topology::unavailable("the link to the sentinel closed"));
    }
  }

  void on_message(std::uint64_t id, control::Message message) {
    control::Link& link = *links_.at(id);
    const bool from_sentinel = link.peer().program == control::Program::kSentinel;
    if (from_sentinel) sentinels_[SentinelId{link.peer().id}] = id;
    if (from_sentinel && announcer_) announcer_->on_watched();
    // A sentinel that gets no answer may be replacing this node, so hearing it must not lift the fence.
    if (from_sentinel && !stuck_) {
      const std::lock_guard lock(mutex);
      heard[SentinelId{link.peer().id}] = loop.now();
    }
    if (const auto* ping = std::get_if<control::Ping>(&message)) {
      answer(id, *ping);
    } else if (auto* update = std::get_if<control::ViewUpdate>(&message); update != nullptr && from_sentinel) {
      pass_on(std::move(update->view));
    } else if (const auto* voters = std::get_if<control::Observation>(&message); voters != nullptr && from_sentinel) {
      if (announcer_) announcer_->hear_voters(link.peer().fleet, *voters);
    } else if (auto* own = std::get_if<topology::OwnPart>(&message)) {
      own_parts_[id] = std::move(*own);
    } else if (auto* change = std::get_if<topology::MapChange>(&message); change != nullptr && from_sentinel) {
      command_thread_.post([this, change = std::move(*change), part = std::exchange(own_parts_[id], std::nullopt)] {
        owner_.on_map_change(change, part ? &*part : nullptr);
      });
    } else if (auto* outcome = std::get_if<control::Outcome>(&message)) {
      finish(outcome->id, std::move(outcome->refusal));
    } else if (auto* command = std::get_if<control::RunCommand>(&message)) {
      command_thread_.post([this, id, from = link.remote(), command = std::move(*command)] {
        owner_.on_command(from, command.arguments, reply_to(id, command.id));
      });
    }
  }

  void pass_on(topology::NodeView view) {
    command_thread_.post([this, view = std::move(view)]() mutable { owner_.on_view(std::move(view)); });
  }

  Reply reply_to(std::uint64_t link, std::uint64_t request) {
    return [this, link, request](std::string resp) {
      loop.post([this, link, reply = control::CommandReply{request, std::move(resp)}] {
        if (const auto found = links_.find(link); found != links_.end()) found->second->send(reply);
      });
    };
  }

  void finish(std::uint64_t id, std::optional<topology::Refusal> refusal) {
    auto finished = proposals_.extract(id);
    if (finished.empty()) return;
    if (refusal && refusal->kind == topology::Refusal::Kind::kUnavailable) rank_ = finished.mapped().next_rank;
    command_thread_.post([done = std::move(finished.mapped().done), refusal = std::move(refusal)] { done(refusal); });
  }

  Heartbeat& owner_;  // Only for tasks on the command thread, and to look at its disk calls.
  net::EventLoop& command_thread_;
  Roster roster_;
  std::optional<StandIn> stand_in_;
  std::optional<Announcer> announcer_;
  DiskWatch writes_;
  DiskWatch syncs_;
  DiskWatch other_syncs_;
  std::uint64_t last_id_ = 0;
  std::map<std::uint64_t, std::unique_ptr<control::Link>> links_;
  std::map<SentinelId, std::uint64_t> sentinels_;                        // The link on which each was last heard.
  std::map<std::uint64_t, NodeStatus> told_;                             // The last that was sent on each link.
  std::map<std::uint64_t, std::optional<topology::OwnPart>> own_parts_;  // Each until its link's next MapChange.
  std::map<std::uint64_t, Proposal> proposals_;
  std::size_t rank_ = 0;   // Of the voter to ask first.
  std::string complaint_;  // Logged once, since a sentinel with the wrong secret keeps dialling.
  std::optional<net::Timer> watch_;
  std::atomic<bool> probing_ = false;  // The command thread has yet to find a moment for the last probe.
  Millis busy_for_{};
  bool stuck_ = false;
  std::map<std::uint64_t, control::Ping> unanswered_;
};

Heartbeat::Heartbeat(Registry& registry, net::EventLoop& command_thread, net::Threads& threads, Listeners& listeners,
                     const AofDiskCalls& disk_calls)
    : command_thread_(command_thread), threads_(threads), listeners_(listeners), disk_calls_(disk_calls) {
  threads.forking.connect([this](bool stalling) { excuse_stall(stalling); });
  registry.settings.add(
      {.name = "stuck-timeout",
       .value = config::integer(stuck_timeout_ms_, 0, INT32_MAX),
       .help = "Milliseconds that a managed node may be busy without a break before it counts as down; 0 for never.",
       .on_change = [this]() -> Status {
         if (thread_) thread_->stuck_timeout = Millis(stuck_timeout_ms_);
         return {};
       }});
}

Heartbeat::~Heartbeat() = default;

void Heartbeat::start_thread() {
  thread_ = std::make_unique<Thread>(*this);
  thread_->stuck_timeout = Millis(stuck_timeout_ms_);
}

void Heartbeat::serve(std::unique_ptr<net::Connection> connection, control::Greeting greeting,
                      control::Credentials credentials) {
  thread_->loop.post(
      [thread = thread_.get(), detached = connection->detach(), greeting = std::move(greeting),
       credentials = std::move(credentials)] { thread->serve(detached(thread->loop), greeting, credentials); });
}

void Heartbeat::on_tick() { thread_->has_ticked = true; }

void Heartbeat::follow(Roster roster) {
  thread_->loop.post([thread = thread_.get(), roster = std::move(roster)] { thread->follow(roster); });
}

void Heartbeat::announce(Announcer::Plan plan) {
  thread_->loop.post([thread = thread_.get(), plan = std::move(plan)] { thread->announce(plan); });
}

void Heartbeat::set_idle(bool idle) {
  thread_->loop.post([thread = thread_.get(), idle] { thread->pulses->set_idle(idle); });
}

std::vector<Contact> Heartbeat::contacts() const {
  const std::lock_guard lock(thread_->mutex);
  return thread_->contacts;
}

// The excuse must have left before the process stands still.
void Heartbeat::excuse_stall(bool stalling) {
  if (!thread_) return;
  thread_->loop.post([thread = thread_.get(), stalling] {
    thread->pulses->set_stalling(stalling);
    thread->is_excused = stalling;
  });
  const Instant deadline = command_thread_.now() + control::kLeastTimeout;
  while (stalling && !thread_->is_excused && command_thread_.now() < deadline) command_thread_.sleep(Micros(50));
}

void Heartbeat::publish(NodeStatus status) {
  const std::lock_guard lock(thread_->mutex);
  const bool is_news = without_running_figures(status) != without_running_figures(thread_->status);
  thread_->status = std::move(status);
  if (is_news) thread_->loop.post([thread = thread_.get()] { thread->push_status(); });
}

void Heartbeat::publish(topology::Position position) {
  const std::lock_guard lock(thread_->mutex);
  thread_->status.position = position;
}

void Heartbeat::propose(topology::Change change, Micros patience, Proposed done) {
  thread_->loop.post(
      [thread = thread_.get(), change = std::move(change), voters = voters_, patience,
       done = std::move(done)]() mutable { thread->propose(std::move(change), voters, patience, std::move(done)); });
}

std::vector<std::pair<SentinelId, Instant>> Heartbeat::last_heard() const {
  const std::lock_guard lock(thread_->mutex);
  return {thread_->heard.begin(), thread_->heard.end()};
}

}  // namespace redoubt::server
