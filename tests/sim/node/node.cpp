#include "tests/sim/node/node.h"

#include "tests/sim/node/primary.h"
#include "tests/sim/node/replica.h"

namespace redoubt::sim {
namespace {

sentinel::ControlPtr shared(control::Message message) {
  return std::make_shared<const control::Message>(std::move(message));
}

bool lists(const NodeView& view, const Member& member) {
  const Node* node = view.group ? view.group->find(member.node) : nullptr;
  return node != nullptr && node->run == member.run;
}

Persistence persistence_of_run(World& world) {
  if (world.scenario.persistence != Persistence::kChanging) return world.scenario.persistence;
  return world.chance(0.6) ? Persistence::kAlways : Persistence::kSnapshots;
}

}  // namespace

std::unique_ptr<Process> NodeHost::boot() {
  if (id.empty()) id = {around.world.new_id(address.host)};
  return std::make_unique<NodeProcess>(*this);
}

void NodeHost::wipe_disk() {
  id = {};
  fleet = {};
  image = {};
  proof.clear();
  runs.clear();
}

NodeProcess& NodeHost::node() const { return static_cast<NodeProcess&>(*process); }

NodeProcess::NodeProcess(NodeHost& on)
    : host(on),
      world(on.around.world),
      oracle(on.around.oracle),
      self{on.id, {world.new_id("r")}},
      persistence_(persistence_of_run(world)),
      inherited_(on.proof) {
  const bool trusts_setting = world.sabotaged(Sabotage::kTrustPresentSetting) && persistence_ == Persistence::kAlways;
  if (trusts_setting || world.sabotaged(Sabotage::kConfirmBeforeSync)) inherited_ = host.runs;
  host.runs.push_back(self.run);
  data.load(host.image);
  if (persistence_ == Persistence::kSnapshots) save_periodically();
}

NodeProcess::~NodeProcess() = default;

control::Identity NodeProcess::identity() const {
  return {control::Program::kNode, host.fleet, self.node.text, self.run};
}

void NodeProcess::save() {
  data.unsaved = false;
  if (persistence_ != Persistence::kNone) host.image = data.image();
}

void NodeProcess::install(const Image& copy) {
  inherited_.clear();
  host.proof.clear();
  data.load(copy);
  save();
}

void NodeProcess::save_periodically() {
  world.after(host, world.up_to(Seconds(1)), [this] {
    save();
    save_periodically();
  });
}

void NodeProcess::accept(Socket socket, Purpose purpose, const control::Identity& peer) {
  if (purpose == Purpose::kReplica) return accept_replica(std::move(socket), peer.member());
  if (purpose == Purpose::kMove) return accept_source(std::move(socket), peer.member());
  const std::uint64_t link = last_link_of_[{peer.id}] = ++last_id_;
  socket.listen([this, link](const Packet& packet) { on_control(link, packet); });
  links_[link] = {{peer.id}, std::move(socket)};
}

void NodeProcess::accept_replica(Socket socket, const Member& member) {
  const auto old = std::ranges::find(feeds, member.node, [](const Feed& feed) { return feed.member.node; });
  if (old != feeds.end()) drop(old);
  const auto feed = feeds.insert(feeds.end(), {member, std::move(socket)});
  feed->socket.listen([this, feed](const Packet& packet) {
    if (std::holds_alternative<Closed>(packet)) return drop(feed);
    if (const auto* request = std::get_if<Psync>(&packet)) feed->request = *request;
    if (const auto* ack = std::get_if<Ack>(&packet)) primary_->on_ack(*feed, *ack);
  });
}

void NodeProcess::drop(std::list<Feed>::iterator feed) {
  if (feed->state != Feed::State::kWaiting) primary_->on_lost(feed->member);
  feeds.erase(feed);
}

void NodeProcess::accept_source(Socket socket, const Member& member) {
  const auto offer = offers.insert(offers.end(), {member, std::move(socket)});
  offer->socket.listen([this, offer](const Packet& packet) {
    if (std::holds_alternative<Closed>(packet)) return void(offers.erase(offer));
    offer->id = std::get<MoveOffer>(packet).id;
  });
}

void NodeProcess::on_control(std::uint64_t link, const Packet& packet) {
  if (std::holds_alternative<Closed>(packet)) {
    links_.erase(link);
    std::erase_if(last_link_of_, [&](const auto& entry) { return entry.second == link; });
    for (auto next = proposals_.begin(); next != proposals_.end();) {
      if (const auto& [id, proposal] = *next++; proposal.link == link) finish(id, false);
    }
    return;
  }
  ControlLink& from = links_.at(link);
  last_link_of_[from.sentinel] = link;
  sentinels_heard[from.sentinel] = now();
  const control::Message& message = *std::get<sentinel::ControlPtr>(packet);
  if (const auto* ping = std::get_if<control::Ping>(&message)) {
    control::NodeStatus answer = status();
    answer.ping = ping->sequence;
    from.socket.send(shared(std::move(answer)));
  } else if (const auto* update = std::get_if<control::ViewUpdate>(&message)) {
    apply(update->view);
  } else {
    const auto& outcome = std::get<control::Outcome>(message);
    if (outcome.refusal) world.trace("refused: {}", outcome.refusal->reason);
    finish(outcome.id, !outcome.refusal || outcome.refusal->kind != Refusal::Kind::kUnavailable);
  }
}

void NodeProcess::propose(Change change, Micros patience, std::function<void(bool)> done) {
  const std::uint64_t id = ++last_id_;
  Proposal& proposal = proposals_[id] = {std::move(done)};
  const std::vector<SentinelId>& voters = view->voters;
  for (std::size_t tried = 0; tried < voters.size() && proposal.link == 0; ++tried) {
    const auto found = last_link_of_.find(voters[(rank_ + tried) % voters.size()]);
    if (found == last_link_of_.end()) continue;
    proposal.link = found->second;
    proposal.next_rank = rank_ + tried + 1;
    links_.at(proposal.link).socket.send(shared(control::Propose{id, change}));
  }
  world.after(host, proposal.link != 0 ? patience : Micros(0), [this, id] { finish(id, false); });
}

void NodeProcess::finish(std::uint64_t proposal, bool answered) {
  const auto finished = proposals_.extract(proposal);
  if (finished.empty()) return;
  if (!answered) rank_ = finished.mapped().next_rank;
  finished.mapped().done(answered);
}

void NodeProcess::apply(const NodeView& next) {
  if (view && next.version <= view->version) return;
  if (world.sabotaged(Sabotage::kViewsAreLost) && primary_ && next.group && next.group->epoch != role_.epoch) return;
  const bool listed = lists(next, self);
  if (listed) host.fleet = next.fleet;
  view = next;
  world.trace("sees version {}", number(next.version));
  if (server::Role role = server::role_for(next, self); role != role_) {
    take_role(std::move(role));
  } else if (primary_) {
    primary_->on_view();
  }
}

void NodeProcess::take_role(server::Role role) {
  role_ = std::move(role);
  world.trace("is {} in epoch {}, at {}/{}",
              role_.is_primary()   ? "the primary"
              : role_.is_replica() ? "a replica"
                                   : "idle",
              number(role_.epoch), number(data.position().epoch), number(data.end()));
  if (world.sabotaged(Sabotage::kConfirmOldEpoch) && replica_) {
    disloyal_ = std::move(replica_);
    disloyal_->confirm_without_applying();
  }
  primary_.reset();
  replica_.reset();
  feeds.remove_if([](const Feed& feed) { return feed.state != Feed::State::kWaiting; });
  if (role_.is_replica()) replica_ = std::make_unique<Replica>(*this, role_);
  if (!role_.is_primary()) return;
  oracle.on_primary(role_.group, role_.epoch, self);
  data.history.branch(world.new_id("h"), data.end());
  data.set_epoch(role_.epoch);
  primary_ = std::make_unique<Primary>(*this);
  world.on_delicate_step(host);
}

void NodeProcess::execute(Command command) { primary_ ? primary_->execute(std::move(command)) : command.reply({}); }

void NodeProcess::after_input() {
  if (primary_) primary_->act();
  if (persistence_ == Persistence::kAlways) {
    const bool proves = role_.kind != control::NodeRole::kNone && std::ranges::count(host.proof, self.run) == 0;
    if (data.unsaved || proves || data.position().epoch != host.image.position.epoch) save();
    if (proves) (host.proof = inherited_).push_back(self.run);
  }
  oracle.on_position(self, data.position());

  control::NodeStatus news = status();
  news.position.offset = {};
  for (MoveReport& move : news.moves) move.bytes_moved = 0;
  if (news == published_) return;
  published_ = std::move(news);
  const sentinel::ControlPtr message = shared(status());
  for (auto& [id, link] : links_) link.socket.send(message);
}

control::NodeStatus NodeProcess::status() const {
  const bool listed = view && view->group;
  return {.node = self.node,
          .run = self.run,
          .fleet = host.fleet,
          .view = view ? view->version : Version{},
          .group = listed ? group().name : "",
          .epoch = listed ? group().epoch : Epoch{},
          .role = role_.kind,
          .managed = true,
          .position = data.position(),
          .holds_data = data.values != Values{},
          .has_copy = data.position().epoch != Epoch{},
          .link_up = replica_ && replica_->up(),
          .followed = has_followed,
          .confirmed = primary_ && primary_->term().is_confirmed(now()),
          .moves = primary_ ? primary_->move_reports() : std::vector<MoveReport>(),
          .keeps = persistence_ == Persistence::kNone ? control::Keeping::kNothing : control::Keeping::kSnapshots,
          .proves = inherited_};
}

ProposalRetry::ProposalRetry(NodeProcess& node, Change change)
    : node_(node), change_(std::move(change)), retry_(std::make_shared<Timer>(node.world, node.host)) {
  node.world.on_delicate_step(node.host);
  ask();
}

void ProposalRetry::ask() {
  constexpr Millis kPatience{100};
  node_.propose(change_, kPatience, [this, weak = std::weak_ptr(retry_), kPatience](bool answered) {
    if (const auto retry = weak.lock()) retry->after(answered ? kPatience : Millis(10), [this] { ask(); });
  });
}

}  // namespace redoubt::sim
