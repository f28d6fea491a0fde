#include "server/durability/replication/primary_link.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/base/text.h"
#include "server/durability/persistence/snapshot.h"
#include "server/durability/persistence/storage.h"
#include "server/engine/clients.h"
#include "server/engine/dispatcher.h"
#include "server/net/tls_module.h"

namespace redoubt::server {
namespace {

constexpr std::size_t kLongestLine = 4096;
constexpr Seconds kLongestFaultDelay{30};
// Valkey sends its newer snapshot format, which field expiry needs, only to replicas that claim to be this recent.
constexpr std::string_view kValkeyFormatVersion = "9.0.0";

std::optional<std::uint64_t> parse_offset(std::string_view text) {
  const std::int64_t value = parse_integer(text).value_or(-1);
  return value < 0 ? std::nullopt : std::optional(static_cast<std::uint64_t>(value));
}

}  // namespace

PrimaryLink::PrimaryLink(const Services& services, PrimaryTarget target, Handlers handlers)
    : services_(services), target_(std::move(target)), handlers_(std::move(handlers)), retry_(loop_), timer_(loop_) {
  set_acknowledgement_period(Seconds(1));
  connect();
}

PrimaryLink::~PrimaryLink() = default;

void PrimaryLink::set_acknowledgement_period(Micros period) {
  if (std::exchange(period_, period) != period) timer_.every(period, [this] { on_timer(); });
}

void PrimaryLink::enter(State state) {
  state_ = state;
  handlers_.on_change();
}

void PrimaryLink::post(std::function<void()> task) {
  loop_.post([alive = std::weak_ptr(alive_), task = std::move(task)] {
    if (!alive.expired()) task();
  });
}

void PrimaryLink::connect() {
  state_ = State::kConnecting;
  alive_ = std::make_shared<bool>();
  last_heard_ = loop_.now();
  if (target_.fleet) {
    handshake_ = control::Handshake::dial(loop_, target_.address, kReplicaPurpose, target_.fleet->credentials,
                                          [this](auto opened) { on_fleet_link(std::move(opened)); });
  } else {
    connection_ = loop_.dial(target_.address, connection_handlers(), services_.tls.for_replication());
  }
}

// Urgent, so that the link goes on reading during a long script. Otherwise the primary would have to keep the stream,
// and would seem silent when the script ends. What arrives is acted on only after the script.
net::Connection::Handlers PrimaryLink::connection_handlers() {
  const auto on_close = [this](const net::Disconnect& why) {
    // What has arrived may still be waiting for a script to end.
    post([this, reason = why.message] {
      if (!up() || apply()) fail(reason);
    });
  };
  return {.on_connect = [this] { services_.dispatcher.busy() ? post([this] { greet(); }) : greet(); },
          .on_data = [this] { on_data(); },
          .on_close = on_close,
          .urgency = net::Urgency::kUrgent};
}

std::int64_t PrimaryLink::announced_port() const {
  return options_.port_to_announce(services_.tls.port(connection_->tls() != nullptr));
}

void PrimaryLink::on_fleet_link(Result<control::Handshake::Opened, net::Disconnect> opened) {
  if (!opened) return fail(opened.error().message);
  if (opened->peer.member() != target_.fleet->primary) return fail("it is not the run that the topology names");
  handshake_.reset();
  connection_ = std::move(opened->connection);
  connection_->start(connection_handlers());
  ask();
}

void PrimaryLink::greet() {
  const topology::Login login =
      target_.outside ? target_.outside->login : topology::Login{options_.primary_user, options_.primary_password};
  std::vector<std::vector<std::string_view>> requests;
  login_unanswered_ = !login.password.empty();
  if (login_unanswered_) requests.push_back({"AUTH", login.password});
  if (login_unanswered_ && !login.user.empty()) requests.back() = {"AUTH", login.user, login.password};
  const IntegerText port(announced_port());
  requests.push_back({"REPLCONF", "listening-port", port});
  if (!options_.announce_ip.empty()) requests.push_back({"REPLCONF", "ip-address", options_.announce_ip});
  requests.push_back({"REPLCONF", "capa", "eof", "capa", "psync2", "capa", "redoubt"});
  requests.push_back({"REPLCONF", "version", kValkeyFormatVersion});
  if (target_.outside) requests.push_back({"REPLCONF", "standby", target_.outside->group});

  std::string bytes;
  for (const auto& request : requests) bytes += resp::encode_request(request);
  connection_->write(bytes);
  greetings_unanswered_ = static_cast<int>(requests.size());
  enter(State::kGreeting);
}

void PrimaryLink::ask() {
  std::vector<std::string> words = {"PSYNC", "?", "-1"};
  if (stream_.active()) words = {"PSYNC", stream_.history().id, std::to_string(number(stream_.end()) + 1)};
  if (target_.take_over) words.emplace_back("FAILOVER");
  if (target_.fleet) {
    words.push_back(std::to_string(number(target_.fleet->epoch)));
    words.push_back(std::to_string(announced_port()));
    if (!options_.announce_ip.empty()) words.push_back(options_.announce_ip);
  }
  connection_->write(resp::encode_request(std::vector<std::string_view>(words.begin(), words.end())));
  enter(State::kAsking);
}

void PrimaryLink::on_data() {
  last_heard_ = loop_.now();
  if (services_.dispatcher.busy() && state_ != State::kCopying) return post([this] { take_waiting_input(); });
  if (const Status taken = take_input(); !taken) fail(taken.error().message);
}

// Outside the connection's own handler, a long script in the stream would let the next read begin. That may move the
// input, which the script's arguments and the requests behind it are views of.
void PrimaryLink::take_waiting_input() {
  connection_->pause_reading();
  on_data();
  // During a copy, feed_copy() has decided whether to read on.
  if (connection_ && state_ != State::kCopying) connection_->resume_reading();
}

Status PrimaryLink::take_input() {
  ByteBuffer& input = connection_->input();
  while (state_ < State::kCopying) {
    const std::size_t end = input.view().find('\n');
    if (end == std::string_view::npos)
      return input.size() > kLongestLine ? error("it sent an overlong line") : Status();
    std::string_view line = input.view().substr(0, end);
    input.consume(end + 1);
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!line.empty()) TRY(take_line(line));
  }
  if (state_ == State::kCopying) {
    feed_copy();
  } else {
    apply();
  }
  return {};
}

Status PrimaryLink::take_line(std::string_view line) {
  if (state_ == State::kAsking) return take_answer(line);
  if (state_ == State::kAwaitingCopy) {
    const bool passes = target_.outside && target_.outside->leaves_behind;
    copy_ = TRY(CopyReceiver::start(services_.threads, services_.storage.codecs(), line,
                                    static_cast<std::size_t>(services_.databases.count()),
                                    passes ? ForeignKeys::kPass : ForeignKeys::kRefuse,
                                    {.on_room = [this] { feed_copy(); },
                                     .on_done = [this](Result<Snapshot> loaded) { on_copy(std::move(loaded)); }}));
    enter(State::kCopying);
    return {};
  }
  // Servers refuse the options that they do not know, which does no harm.
  const bool needs_no_password =
      target_.outside && line.find("without any password configured") != std::string_view::npos;
  const bool refuses_login = std::exchange(login_unanswered_, false) && line.starts_with('-') && !needs_no_password;
  if (refuses_login || line.starts_with("-NOAUTH")) return error("it refused the login: {}", line.substr(1));
  if (--greetings_unanswered_ == 0) ask();
  return {};
}

Status PrimaryLink::take_answer(std::string_view line) {
  const std::vector<std::string> words = split_words(line).value_or(std::vector<std::string>());
  const auto word = [&](std::size_t index) { return index < words.size() ? words[index] : std::string(); };
  offered_ = {.replication_id = word(1), .offset = parse_offset(word(2)).value_or(0)};
  const bool has_id = is_plausible(offered_, 1);
  if (word(0) == "+FULLRESYNC" && has_id && parse_offset(word(2))) {
    log::info("taking a full copy from {}", to_string(target_.address));
    target_.take_over = false;
    if (target_.outside) last_error_ = fault_;  // Whatever kept it from connecting is over.
    enter(State::kAwaitingCopy);
    return {};
  }
  if (word(0) != "+CONTINUE" || !stream_.active()) return error("it answered PSYNC with {}", quote(line));
  target_.take_over = false;
  if (has_id && offered_.replication_id != stream_.history().id) {
    stream_.follow_branch(offered_.replication_id);
    handlers_.on_new_history();
  }
  log::info("resumed the stream of {} at offset {}", to_string(target_.address), number(stream_.end()));
  begin_streaming(ReplicaTerm::after_resuming(signature(), ReplOffset{offered_.offset}));
  return {};
}

void PrimaryLink::feed_copy() {
  ByteBuffer& input = connection_->input();
  const std::size_t taken = copy_->feed(input.view());
  input.consume(taken);
  services_.stats.bytes_in += taken;
  last_heard_ = loop_.now();
  copy_->wants_more() ? connection_->resume_reading() : connection_->pause_reading();
}

void PrimaryLink::on_copy(Result<Snapshot> loaded) {
  if (!loaded) return fail_here("its snapshot cannot be loaded: " + loaded.error().message);
  const auto go_on = [this, alive = std::weak_ptr(alive_),
                      snapshot = std::make_shared<Snapshot>(loaded.take())](const Status& allowed) {
    if (alive.expired()) return;
    post([this, snapshot, allowed] { allowed ? install(std::move(*snapshot)) : fail_here(allowed.error().message); });
  };
  if (!target_.before_replacing) return go_on({});
  post([this, go_on] { target_.before_replacing(offered_, go_on); });
}

void PrimaryLink::install(Snapshot snapshot) {
  if (snapshot.extras.position) offered_.db = snapshot.extras.position->db;
  if (target_.fleet) {
    offered_.epoch = number(target_.fleet->epoch);
    offered_.group = target_.fleet->group;
  }
  handlers_.on_new_history();
  const std::optional<StoredPosition> before = stream_.position();
  stream_.restart(offered_);
  if (const Status installed = storage_.install(std::move(snapshot)); !installed) {
    before ? stream_.restart(*before) : stream_.deactivate();
    return fail_here("its snapshot cannot be installed: " + installed.error().message);
  }
  log::info("loaded a full copy from {}, at offset {}", to_string(target_.address), offered_.offset);
  copy_.reset();
  copied_at_ = loop_.now();
  begin_streaming(ReplicaTerm::after_copy(signature()));
  take_waiting_input();
}

std::optional<ReplicaTerm::Signature> PrimaryLink::signature() const {
  if (!target_.fleet) return std::nullopt;
  return ReplicaTerm::Signature{target_.fleet->epoch, target_.fleet->credentials.self.run};
}

void PrimaryLink::begin_streaming(ReplicaTerm term) {
  applier_ = std::make_unique<StreamApplier>(services_.commands, services_.databases, services_.dispatcher,
                                             services_.clients, stream_, services_.stats);
  if (target_.outside) applier_->filter(target_.outside->leaves_behind);
  Client& client = applier_->client();
  client.remote = connection_->remote();
  client.local = connection_->local();
  services_.clients.enlist(client);
  term_ = std::move(term);
  confirmed_ = {};
  fault_.clear();
  enter(State::kStreaming);
}

bool PrimaryLink::apply() {
  applying_ = true;
  const Result<ReplicaTerm::Applied> applied = applier_->apply(connection_->input());
  applying_ = false;
  if (!applied) {
    stream_.diverge();
    handlers_.on_new_history();
    fail_here(applied.error().message, CopyPacing::Failure::kBadCommand);
    return false;
  }
  const ReplicaTerm::Step step = term_->on_applied(*applied, stream_.end());
  if (step.enters_epoch) {
    stream_.set_origin(target_.fleet->group, target_.fleet->epoch);
    handlers_.on_change();
  }
  // The position is made known first: a sentinel must never see less than the primary was promised.
  handlers_.on_applied();
  if (step.confirms) acknowledge();
  return true;
}

void PrimaryLink::acknowledge() {
  if (!up()) return;
  const std::optional<ReplicaTerm::WriteCount> awaited = term_->awaited_writes();
  if (!awaited) return send_acknowledgement(stream_.end());
  storage_.when_durable([this, offset = stream_.end(), writes = *awaited, alive = std::weak_ptr(alive_)] {
    if (alive.expired()) return;
    term_->on_durable(writes);
    send_acknowledgement(offset);
  });
  if (term_->awaits_copy_on_disk()) send_acknowledgement({});
}

void PrimaryLink::send_acknowledgement(ReplOffset offset) {
  const IntegerText applied(static_cast<std::int64_t>(number(offset)));
  const IntegerText synced(static_cast<std::int64_t>(storage_.synced_offset().value_or(UINT64_MAX)));
  resp::Writer out(outgoing_);
  if (const auto& member = term_->signature()) {
    const IntegerText epoch(static_cast<std::int64_t>(number(member->epoch)));
    const IntegerText received(static_cast<std::int64_t>(number(stream_.end()) + unapplied_bytes()));
    const IntegerText lease(std::exchange(confirmed_, offset) < offset ? target_.fleet->grant_lease().count() : 0);
    out.bulks({"REPLCONF", "ACK", applied, "FACK", synced, epoch, member->run.text, received, lease});
  } else {
    out.bulks({"REPLCONF", "ACK", applied, "FACK", synced});
  }
  connection_->write(outgoing_.view());
  outgoing_.clear();
}

void PrimaryLink::on_timer() {
  if (state_ == State::kWaiting) return;
  const bool awaits_loader = copy_ && !copy_->wants_more();
  if (!awaits_loader && loop_.now() - last_heard_ > options_.timeout()) return fail("silent for repl-timeout");
  if (state_ == State::kCopying) connection_->write("\n");
  acknowledge();
}

void PrimaryLink::redial_if_stale() {
  constexpr Millis kSignOfLife{200};
  constexpr Seconds kKeepalive{3};  // A primary that prepares a copy says something every second.
  const Micros silence = loop_.now() - last_heard_;
  if (state_ == State::kWaiting || state_ == State::kConnecting) return;
  // A copy is too dear to give up while it may be moving. A stream may be stuck in the other direction alone.
  if (!up() && (silence < kKeepalive || (copy_ && !copy_->wants_more()))) return;
  if (up() && silence < kSignOfLife && connection_->undelivered() == 0) return;
  fail("it was out of reach, so the link is dialled anew");
}

void PrimaryLink::on_client_closed(const Client& client) {
  if (applier_ && &client == &applier_->client()) post([this] { fail("its client was closed"); });
}

// The cause is on this node and may last, while each try costs the primary a full copy.
void PrimaryLink::fail_here(std::string reason, CopyPacing::Failure failure) {
  fault_ = reason;
  if (target_.outside) return fail(std::move(reason), failure);
  const bool again = loop_.now() - std::exchange(faulted_at_, loop_.now()) < 4 * kLongestFaultDelay;
  fault_delay_ = std::clamp<Micros>(again ? 2 * fault_delay_ : Micros(0), Millis(100), kLongestFaultDelay);
  fail(std::move(reason));
  retry_.after(fault_delay_, [this] { connect(); });
}

void PrimaryLink::fail(std::string reason, std::optional<CopyPacing::Failure> failure) {
  const Instant now = loop_.now();
  const bool was_healthy = up() && now - applier_->client().created > Seconds(1);
  if (up()) down_since_ = now;
  if (was_healthy || reason != last_error_)
    log::warn("no link to the primary {}: {}", to_string(target_.address), reason);
  last_error_ = std::move(reason);

  // A copy that breaks off costs the primary a fork at each try.
  const Micros longest = state_ == State::kCopying ? Micros(Seconds(5)) : target_.fleet ? Millis(250) : Millis(1000);
  const Micros shortest = state_ == State::kCopying ? Millis(100) : Millis(2);
  retry_delay_ = std::clamp(was_healthy ? Micros(0) : 2 * retry_delay_, shortest, longest);
  // A source that cuts a replica off for its lag does so while the copy loads, which shows here only afterwards.
  const bool was_copying = state_ == State::kCopying || (copied_at_ && now - *copied_at_ < Seconds(2));
  if (!failure && was_copying) failure = CopyPacing::Failure::kBrokenOff;
  const Micros pause = target_.outside && failure ? pacing_.on_failure(*failure, now) : Micros(0);
  retry_.after(std::max(retry_delay_, pause), [this] { connect(); });
  copied_at_.reset();

  alive_.reset();
  handshake_.reset();
  copy_.reset();
  connection_.reset();
  applier_.reset();
  term_.reset();
  enter(State::kWaiting);
}

}  // namespace redoubt::server
