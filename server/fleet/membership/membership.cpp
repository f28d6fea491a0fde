#include "server/fleet/membership/membership.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/config/settings.h"
#include "common/control/fleet_secret.h"
#include "server/data/keyspace/databases.h"
#include "server/durability/persistence/persistence.h"
#include "server/durability/persistence/proof.h"
#include "server/durability/persistence/set_aside.h"
#include "server/durability/replication/replication.h"
#include "server/engine/call.h"
#include "server/engine/dispatcher.h"
#include "server/engine/info.h"
#include "server/features/memory/evictor.h"
#include "server/fleet/membership/adoption_hold.h"
#include "server/fleet/membership/last_copy.h"
#include "server/fleet/membership/leadership.h"
#include "server/fleet/membership/view_record.h"
#include "server/fleet/settings/stored_settings.h"
#include "server/net/listeners.h"
#include "server/net/tls_module.h"

namespace redoubt::server {

using topology::NodeView;
using topology::number;

namespace {

constexpr const char* kIdentityFile = "redoubt-node.json";
constexpr Seconds kProposalPatience{1};

Status link(Call& call) {
  TRY(call.server.get<Membership>().open_link(call.client, TRY(control::parse_link_request(call.argv))));
  return {};
}

constexpr Command kMembershipCommands[] = {
    {.name = "redoubt|link",
     .arity = at_least(3),
     .flags = Flag::kNoAuth | Flag::kNoScript | Flag::kLoading | Flag::kStale | Flag::kNoMulti | Flag::kAllowBusy |
              Flag::kSkipMonitor | Flag::kSkipSlowlog | Flag::kHidden,
     .acl = Acl::kConnection,
     .handler = link,
     .summary = "Opens a link between Redoubt's programs."},
};

const topology::Node* listing_of(const topology::Member& member, const NodeView& view) {
  const topology::Node* node = view.group ? view.group->find(member.node) : nullptr;
  return node != nullptr && node->run == member.run ? node : nullptr;
}

std::string_view name_of(const Role& role) {
  if (role.is_primary()) return "primary";
  return role.is_replica() ? "replica" : "none";
}

}  // namespace

Membership::Membership(Server& server)
    : server_(server), replication_(server.get<Replication>()), persistence_(server.get<Persistence>()) {
  server.add_commands("server", kMembershipCommands);
  server.settings().add({.name = "managed",
                         .value = config::boolean(managed_by_setting_),
                         .help = "Start with no role, and serve no data until a fleet's sentinels give one.",
                         .startup_only = true});
  server.settings().add(
      {.name = "fleet-secret-file",
       .value = config::text(secret_file_),
       .help = "A file that holds the fleet secret, in place of REDOUBT_FLEET_SECRET. It is read again every second.",
       .startup_only = true});
  server.settings().add(
      {.name = "stuck-timeout",
       .value = config::integer(stuck_timeout_ms_, 0, INT32_MAX),
       .help = "Milliseconds that a managed node may be busy without a break before it counts as down; 0 for never.",
       .on_change = [this]() -> Status {
         if (heartbeat_) heartbeat_->set_stuck_timeout(Millis(stuck_timeout_ms_));
         return {};
       }});
  server.info().add("Replication", [this](InfoWriter& info) { write_info(info); });
  server.get<Listeners>().on_link = [this](auto& connection, const control::Greeting& greeting) -> Status {
    TRY(check_link(greeting));
    serve_link(std::move(connection), greeting);
    return {};
  };

  role_gate_.enabled = term_gate_.enabled = false;
  role_gate_.decide = [this](const Request& request) {
    // For the loading gate to refuse.
    if (!replication_.has_loaded() && !request.command.has(Flag::kLoading)) return Verdict::admit();
    return Verdict::refuse({role_.kind == control::NodeRole::kNone
                                ? "MASTERDOWN This node has no role: it is waiting for its sentinels."
                                : "MASTERDOWN This node has not yet caught up with its primary."});
  };
  term_gate_.decide = [this](const Request& request) { return leadership_->admit(request); };
  server.dispatcher().add_gate(GateOrder::kRole, role_gate_);
  server.dispatcher().add_gate(GateOrder::kReplicas, term_gate_);
}

Membership::~Membership() = default;

void Membership::start() {
  if (auto source = or_throw(control::FleetSecret::read(secret_file_)); !source.values.empty()) {
    secret_ = std::make_unique<control::FleetSecret>(server_.loop(), std::move(source));
  }
  identity_ = or_throw(load_identity(kIdentityFile));
  self_ = {identity_.node, {server_.run_id()}};
  home_ = identity_.home().group;
  if (!home_.empty()) persistence_.set_home(identity_.home());
  if (managed_by_setting_ || !identity_.fleet.empty()) {
    if (!secret_) throw StartupError("a managed node needs REDOUBT_FLEET_SECRET or fleet-secret-file");
    server_.get<Tls>().links().warn_if_fleet_is_plain(server_.options.port);
    replication_.become_managed();
    role_gate_.enabled = true;
  }
  if (!secret_) return;
  if (identity_.fleet.empty()) or_throw(save_identity(kIdentityFile, identity_));
  heartbeat_ = std::make_unique<Heartbeat>(
      server_.loop(), Heartbeat::Handlers{[this](NodeView view) { receive(std::move(view)); },
                                          std::bind_front(&Membership::run_command, this),
                                          [this](auto task) { server_.dispatcher().when_idle(std::move(task)); }});
  heartbeat_->set_stuck_timeout(Millis(stuck_timeout_ms_));
  watch_replication();
  server_.tick.connect([this] { publish(); });
  server_.output_hold().advanced.connect([this](Ticket released) {
    for (; !held_replies_.empty() && held_replies_.front().ticket <= released; held_replies_.pop_front()) {
      held_replies_.front().send(std::move(held_replies_.front().resp));
    }
  });
  publish();
}

void Membership::watch_replication() {
  ReplicaFeeds& feeds = replication_.feeds();
  accept_links(std::string(kReplicaPurpose), [&feeds](control::Handshake::Opened opened) {
    feeds.add(std::move(opened.connection),
              {.takes_diskless = true, .takes_new_id = true, .member = opened.peer.member()});
  });
  feeds.permit = [this](ReplicaFeed& feed, bool needs_copy) { return permit(feed, needs_copy); };
  feeds.acknowledged.connect([this](const ReplicaFeed& feed, Argv rest) { on_acknowledged(feed, rest); });
  feeds.lost.connect([this](const ReplicaFeed& feed) {
    if (leadership_ && feed.request.member) leadership_->on_replica_lost(*feed.request.member);
  });
  replication_.link_changed.connect([this] { on_link_changed(); });
  replication_.advanced.connect([this] { heartbeat_->publish(position()); });
  replication_.loaded.connect([this] {
    origin_ = replication_.stream().group();
    publish();
    server_.dispatcher().when_idle([this] { apply_newest(); });
  });
}

Status Membership::check_link(const control::Greeting& greeting) const {
  if (!secret_) return error("ERR this node has no fleet secret: see REDOUBT_FLEET_SECRET");
  if (greeting.purpose == control::kControlPurpose || link_handlers_.contains(greeting.purpose)) return {};
  return error("ERR this node serves no such link");
}

Status Membership::open_link(Client& client, control::Greeting greeting) {
  TRY(check_link(greeting));
  if (!client.connected()) return error("ERR a link needs a connection");
  client.hand_over([this, greeting](auto connection) { serve_link(std::move(connection), greeting); });
  return {};
}

void Membership::serve_link(std::unique_ptr<net::Connection> connection, const control::Greeting& greeting) {
  if (greeting.purpose == control::kControlPurpose) {
    return heartbeat_->serve(std::move(connection), greeting, credentials());
  }
  const auto place = handshakes_.emplace(handshakes_.end());
  *place = control::Handshake::accept(server_.loop(), std::move(connection), greeting, credentials(),
                                      [this, place](Result<control::Handshake::Opened, net::Disconnect> opened) {
                                        handshakes_.erase(place);
                                        if (!opened) return;
                                        const auto& handler = link_handlers_.at(opened->purpose);
                                        handler(opened.take());
                                      });
}

control::Credentials Membership::credentials() const {
  return {secret_.get(),
          {control::Program::kNode, identity_.fleet, self_.node.text, self_.run},
          server_.get<Tls>().for_fleet()};
}

void Membership::accept_links(std::string purpose, std::function<void(control::Handshake::Opened)> handler) {
  link_handlers_[std::move(purpose)] = std::move(handler);
}

void Membership::receive(NodeView view) {
  const auto& known = newest_ ? newest_ : view_;
  if (known && (view.version <= known->version || view.fleet != known->fleet)) return;
  if (!identity_.fleet.empty() && view.fleet != identity_.fleet) return;
  if (server_.get<ViewRecord>().refuses(view)) return;
  newest_ = std::move(view);
  server_.dispatcher().busy() ? server_.dispatcher().when_idle([this] { apply_newest(); }) : apply_newest();
}

void Membership::apply_newest() {
  if (!newest_ || !replication_.has_loaded()) return;
  NodeView view = *std::exchange(newest_, std::nullopt);
  // A view that does not name this run may be older than what an earlier run knew, so nothing is learnt from it.
  const bool is_listed = listing_of(self_, view) != nullptr;
  if (!replication_.managed() && !is_listed) return;
  if (is_listed && !server_.get<AdoptionHold>().permits(view)) return;
  // The sentinels see that the node is behind, and send the view again.
  if (const Status saved = is_listed ? remember(view) : Status(); !saved) {
    return log::error("cannot join the group: {}", saved.error().message);
  }
  if (is_listed) server_.get<StoredSettings>().follow(view);
  const bool adopted = !replication_.managed();
  if (adopted) replication_.become_managed();

  view_ = std::move(view);
  if (Role role = role_for(*view_, self_); role != role_ || adopted) {
    take_role(std::move(role));
  } else if (leadership_) {
    if (source_ != view_->group->source) follow_source(view_->group->source);
    leadership_->on_view(*view_);
  }
  if (role_.kind != control::NodeRole::kNone) {
    const topology::Member* record = view_->group->record_of(self_.node);
    persistence_.begin_serving(home_, record != nullptr ? record->run : topology::RunId{});
  }
  if (role_.is_replica()) replication_.link()->set_acknowledgement_period(view_->group->settings.down_after / 5);
  if (is_listed) replication_.options.priority = view_->group->find(self_.node)->priority;
  role_gate_.enabled = !data_is_servable_;
  replication_.feeds().reconsider();
  viewed_(*view_);
  publish();
}

Status Membership::remember(const NodeView& view) {
  const topology::Group& group = *view.group;
  ReplicationStream& stream = replication_.stream();
  if (const topology::GroupId id = topology::group_id(view.fleet, group.name, group.created);
      id != identity_.group_id) {
    NodeIdentity joined{.node = self_.node, .fleet = view.fleet, .group = group.name, .group_id = id};
    // Release 0.1.0 knew its group by name alone.
    const bool stays = identity_.group_id.empty() && identity_.group == group.name;
    joined.owns_unnamed_files = stays;
    if (stays) joined.foreign_streams = identity_.foreign_streams;
    TRY(save_identity(kIdentityFile, joined));
    if (stays && stream.group() == home_) stream.set_origin(id, stream.epoch());
    identity_ = joined;
    home_ = id;
    persistence_.set_home(joined.home());
    note_origin();
  }
  if (position().epoch > group.epoch) disown_data();
  return group.primary == self_ ? persistence_.set_unreadable_files_aside() : Status();
}

void Membership::take_role(Role role) {
  log::info("role: {}, in epoch {} of group {}", name_of(role), number(role.epoch), quote(role.group));
  for (const HeldReply& reply : std::exchange(held_replies_, {})) reply.send("-ERR the node's role changed\r\n");
  term_gate_.enabled = false;
  leadership_.reset();
  data_is_servable_ &= role_.is_replica() && role.is_replica() && role_.group == role.group;
  role_ = std::move(role);
  source_.reset();
  if (role_.is_primary()) {
    follow_source(view_->group->source);
    leadership_ = std::make_unique<Leadership>(server_, replication_, *heartbeat_, *view_);
    term_gate_.enabled = true;
  } else if (role_.is_replica()) {
    replication_.follow({.address = role_.primary_address,
                         .fleet = {{credentials(), role_.primary, role_.epoch, home_}},
                         .before_replacing = std::bind_front(&Membership::protect_last_copy, this)});
  } else {
    replication_.stand_by();
  }
}

void Membership::follow_source(const std::optional<topology::OutsideSource>& source) {
  source_ = source;
  if (source) {
    return replication_.follow({.address = source->address,
                                .login = source->login,
                                .before_replacing = std::bind_front(&Membership::protect_last_copy, this)});
  }
  replication_.lead();
  claim_data();
  data_is_servable_ = true;
}

void Membership::protect_last_copy(const std::string& offered_stream, std::function<void(Status)> done) {
  const ReplicationStream& stream = replication_.stream();
  const bool is_related = offered_stream == stream.history().id || offered_stream == stream.history().previous_id;
  const bool at_risk =
      source_ ? !is_related
              : may_be_last_copy(*view_->group, home_, stream.group(), {stream.epoch(), stream.end()}, whole_in_);
  if (!at_risk || !persistence_.holds_data()) return done({});
  persistence_.set_data_aside([done = std::move(done)](const Status& kept) {
    done(kept ? kept
              : error("this node's data may be the last copy, and cannot be set aside: {}", kept.error().message));
  });
}

void Membership::disown_data() {
  replication_.stream().set_origin({}, {});
  note_origin();
  data_is_servable_ = false;
  role_gate_.enabled = true;
}

// A primary's data is the group's, wherever it came from.
void Membership::claim_data() {
  replication_.stream().set_origin(home_, role_.epoch);
  note_origin();
}

void Membership::note_origin() {
  if (std::exchange(origin_, replication_.stream().group()) != replication_.stream().group())
    persistence_.data_renamed();
}

topology::Position Membership::position() const {
  const ReplicationStream& stream = replication_.stream();
  return {!home_.empty() && stream.group() == home_ ? stream.epoch() : topology::Epoch{}, stream.end()};
}

void Membership::on_link_changed() {
  if (role_.kind == control::NodeRole::kNone) return publish();
  if (replication_.link()->up()) {
    role_.is_primary() ? claim_data() : note_origin();
    has_followed_ = true;
    whole_in_ = position().epoch;
    data_is_servable_ |= position().epoch == role_.epoch;
    replication_.feeds().reconsider();
  }
  data_is_servable_ &= position().epoch != topology::Epoch{};  // It may have failed to apply the stream.
  role_gate_.enabled = !data_is_servable_;
  publish();
}

// A replica often hears of an epoch before its primary does, so it is kept waiting rather than turned away.
bool Membership::permit(ReplicaFeed& feed, bool needs_copy) {
  const topology::Member& member = *feed.request.member;
  if (!leadership_ || feed.request.epoch != role_.epoch) return false;
  if (listing_of(member, *view_) == nullptr) return false;
  if (source_ && !replication_.link()->up()) return false;
  return !needs_copy || leadership_->prepare_full_copy(member.node);
}

void Membership::on_acknowledged(const ReplicaFeed& feed, Argv confirmation) {
  if (!leadership_ || !feed.request.member || confirmation.size() < 3) return;
  const topology::Member& member = *feed.request.member;
  const std::optional<std::int64_t> epoch = parse_integer(confirmation[0]);
  if (!epoch || confirmation[1] != member.run.text) return;
  const std::int64_t received = std::max<std::int64_t>(parse_integer(confirmation[2]).value_or(0), 0);
  leadership_->on_reading(member, ReplOffset{static_cast<std::uint64_t>(received)});
  leadership_->on_confirmation({member, topology::Epoch{static_cast<std::uint64_t>(*epoch)}, feed.acknowledged});
}

// The arguments may begin with SELECT and a database, for the command that follows them.
void Membership::run_command(const net::Address& from, const std::vector<std::string>& arguments,
                             const Heartbeat::Reply& send) {
  Dispatcher& dispatcher = server_.dispatcher();
  if (dispatcher.busy())
    return dispatcher.when_idle([this, from, arguments, send] { run_command(from, arguments, send); });
  if (arguments.empty()) return send("-ERR empty command\r\n");
  const std::vector<std::string_view> argv(arguments.begin(), arguments.end());
  Client client(server_.clients(), Origin::kUser);
  client.reads_from_replica = true;  // The scan for big keys runs on a replica, in a cluster too.
  client.name = "redoubt-clusterd";
  client.remote = from;
  const bool selects = argv.size() > 2 && argv[0] == "SELECT";
  const std::int64_t db = selects ? parse_integer(argv[1]).value_or(-1) : 0;
  if (db < 0 || db >= server_.databases().count()) return send("-ERR DB index is out of range\r\n");
  client.db = static_cast<int>(db);
  client.counted = false;  // The daemon polls, and an idle node should show no operations.
  const Dispatcher::Outcome outcome = dispatcher.execute(client, Argv(argv).subspan(selects ? 2 : 0));
  if (outcome == Dispatcher::Outcome::kPostponed) return send("-TRYAGAIN the node is holding commands\r\n");
  const Command* ran = client.last_command;
  const bool reveals_data = ran != nullptr && tells_of_data(Request{client, *ran, {}, ran->flags});
  if (!reveals_data || !server_.output_hold().active()) return send(std::string(client.output().view()));
  held_replies_.push_back({server_.output_hold().open_ticket(), std::string(client.output().view()), send});
}

void Membership::propose(topology::Change change, Proposed done) {
  REDOUBT_CHECK(view_.has_value());
  heartbeat_->propose(std::move(change), view_->voters, kProposalPatience,
                      [this, done = std::move(done)](auto refusal) {
                        server_.dispatcher().when_idle([done, refusal] { done(refusal); });
                      });
}

void Membership::report_moves(std::vector<topology::MoveReport> moves) {
  moves_ = std::move(moves);
  if (heartbeat_) publish();
}

void Membership::when_replicated(std::function<void(topology::Position)> done) {
  if (leadership_) leadership_->when_replicated(std::move(done));
}

bool Membership::is_switching_over() const { return leadership_ && leadership_->term().is_switching_over(); }

void Membership::publish() {
  const ReplicationOptions& options = replication_.options;
  const bool link_up = replication_.link() != nullptr && replication_.link()->up();
  const Evictor& evictor = server_.get<Evictor>();
  control::NodeStatus status{
      .node = self_.node,
      .run = self_.run,
      .fleet = identity_.fleet,
      .view = view_ ? view_->version : topology::Version{},
      .group = view_ && view_->group ? view_->group->name : "",
      .epoch = view_ && view_->group ? view_->group->epoch : topology::Epoch{},
      .role = role_.kind,
      .managed = replication_.managed(),
      .position = position(),
      .loading = !replication_.has_loaded(),
      .holds_data = persistence_.holds_data(),
      .has_copy = position().epoch != topology::Epoch{},
      .link_up = link_up,
      .followed = has_followed_,
      .confirmed = leadership_ && leadership_->term().is_confirmed(monotonic_now()),
      .moves = moves_,
      .keeps = persistence_.keeping(),
      .home = home_.empty() ? replication_.stream().group() : home_,
      .proves = persistence_.proof().inherited(),
      .memory_limit = evictor.limit(),
      .overfull = evictor.limit() > 0 && evictor.counted_bytes() > evictor.limit() + evictor.limit() / 8,
      .evicts = evictor.policy_name() != "noeviction",
      .disk_failing = persistence_.is_failing(),
      .set_aside = server_.get<SetAside>().paths(),
  };
  if (const PrimaryLink* link = replication_.link(); link != nullptr && !link_up) {
    status.fault = source_ ? link->last_error() : link->fault();
  }
  if (status.fault.empty() && persistence_.unreadable()) status.fault = persistence_.unreadable()->message;
  const topology::Node* listed = view_ && view_->group ? view_->group->find(self_.node) : nullptr;
  if (!options.announce_ip.empty() || (options.announce_port != 0 && listed != nullptr)) {
    const Tls& tls = server_.get<Tls>();
    status.announced = {options.announce_ip.empty() ? listed->address.host : options.announce_ip,
                        static_cast<std::uint16_t>(options.port_to_announce(tls.port(tls.for_fleet() != nullptr)))};
  }
  status.seen = server_.get<ViewRecord>().mark();
  heartbeat_->publish(std::move(status));
}

void Membership::write_info(InfoWriter& info) const {
  info.field("managed", replication_.managed());
  if (!heartbeat_) return;
  info.field("node_id", self_.node.text);
  info.field("data_epoch", number(position().epoch));
  if (!view_ || !view_->group) return;
  const topology::Group& group = *view_->group;
  info.field("topology_version", number(view_->version));
  info.field("group", group.name);
  info.field("group_role", name_of(role_));
  info.field("group_epoch", number(group.epoch));
  info.field("durability", group.is_sync() ? "sync" : "async");
  if (!leadership_ || !group.is_sync()) return;
  info.field("in_sync_nodes", group.in_sync.size());
  info.field("awaited_replicas", leadership_->term().wait_set().entries().size());
}

}  // namespace redoubt::server
