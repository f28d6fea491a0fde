#include "server/durability/replication/primary_link.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/base/text.h"
#include "server/durability/persistence/snapshot.h"
#include "server/durability/persistence/storage.h"
#include "server/engine/clients.h"
#include "server/engine/dispatcher.h"
#include "server/engine/server.h"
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

std::int64_t announced_port(Server& server, const ReplicationOptions& options, const net::Connection& link) {
  return options.port_to_announce(server.get<Tls>().port(link.tls() != nullptr));
}

}  // namespace

PrimaryLink::PrimaryLink(Server& server, ReplicationStream& stream, Storage& storage, const ReplicationOptions& options,
                         UpstreamStats& stats, PrimaryTarget target, Handlers handlers)
    : server_(server),
      stream_(stream),
      storage_(storage),
      options_(options),
      stats_(stats),
      target_(std::move(target)),
      handlers_(std::move(handlers)),
      retry_(server.loop()),
      timer_(server.loop()) {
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

void PrimaryLink::when_idle(std::function<void()> task) {
  server_.dispatcher().when_idle([alive = std::weak_ptr(alive_), task = std::move(task)] {
    if (!alive.expired()) task();
  });
}

void PrimaryLink::connect() {
  state_ = State::kConnecting;
  alive_ = std::make_shared<bool>();
  last_heard_ = monotonic_now();
  if (target_.fleet) {
    handshake_ = control::Handshake::dial(server_.loop(), target_.address, kReplicaPurpose, target_.fleet->credentials,
                                          [this](auto opened) { on_fleet_link(std::move(opened)); });
  } else {
    connection_ = server_.loop().dial(target_.address, connection_handlers(), server_.get<Tls>().for_replication());
  }
}

net::Connection::Handlers PrimaryLink::connection_handlers() {
  return {.on_connect = [this] { greet(); },
          .on_data = [this] { on_data(); },
          .on_close =
              [this](const net::Disconnect& why) {
                // What has arrived may still be waiting for a script to end.
                when_idle([this, reason = why.message] {
                  if (!up() || apply()) fail(reason);
                });
              }};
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
      target_.login.value_or(topology::Login{options_.primary_user, options_.primary_password});
  std::vector<std::vector<std::string_view>> requests;
  login_unanswered_ = !login.password.empty();
  if (login_unanswered_) requests.push_back({"AUTH", login.password});
  if (login_unanswered_ && !login.user.empty()) requests.back() = {"AUTH", login.user, login.password};
  const IntegerText port(announced_port(server_, options_, *connection_));
  requests.push_back({"REPLCONF", "listening-port", port});
  if (!options_.announce_ip.empty()) requests.push_back({"REPLCONF", "ip-address", options_.announce_ip});
  requests.push_back({"REPLCONF", "capa", "eof", "capa", "psync2", "capa", "redoubt"});
  requests.push_back({"REPLCONF", "version", kValkeyFormatVersion});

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
    words.push_back(std::to_string(announced_port(server_, options_, *connection_)));
    if (!options_.announce_ip.empty()) words.push_back(options_.announce_ip);
  }
  connection_->write(resp::encode_request(std::vector<std::string_view>(words.begin(), words.end())));
  enter(State::kAsking);
}

void PrimaryLink::on_data() {
  last_heard_ = monotonic_now();
  if (const Status taken = take_input(); !taken) fail(taken.error().message);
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
    return {};
  }
  if (server_.dispatcher().busy()) {
    when_idle([this] { on_data(); });
  } else {
    apply();
  }
  return {};
}

Status PrimaryLink::take_line(std::string_view line) {
  if (state_ == State::kAsking) return take_answer(line);
  if (state_ == State::kAwaitingCopy) {
    copy_ = TRY(CopyReceiver::start(server_.loop(), line, static_cast<std::size_t>(server_.options.databases),
                                    {.on_room = [this] { feed_copy(); },
                                     .on_done = [this](Result<Snapshot> loaded) { on_copy(std::move(loaded)); }}));
    enter(State::kCopying);
    return {};
  }
  // Servers refuse the options that they do not know, which does no harm.
  const bool refuses_login = std::exchange(login_unanswered_, false) && line.starts_with('-');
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
    enter(State::kAwaitingCopy);
    return {};
  }
  if (word(0) != "+CONTINUE" || !stream_.active()) return error("it answered PSYNC with {}", quote(line));
  target_.take_over = false;
  if (has_id && offered_.replication_id != stream_.history().id) {
    stream_.follow_branch(offered_.replication_id);
    handlers_.on_new_history();
  }
  if (target_.fleet) epoch_begins_at_ = ReplOffset{offered_.offset};
  log::info("resumed the stream of {} at offset {}", to_string(target_.address), number(stream_.end()));
  begin_streaming();
  return {};
}

void PrimaryLink::feed_copy() {
  ByteBuffer& input = connection_->input();
  const std::size_t taken = copy_->feed(input.view());
  input.consume(taken);
  stats_.bytes_in += taken;
  last_heard_ = monotonic_now();
  copy_->wants_more() ? connection_->resume_reading() : connection_->pause_reading();
}

void PrimaryLink::on_copy(Result<Snapshot> loaded) {
  if (!loaded) return fail_here("its snapshot cannot be loaded: " + loaded.error().message);
  const auto go_on = [this, alive = std::weak_ptr(alive_),
                      snapshot = std::make_shared<Snapshot>(loaded.take())](const Status& allowed) {
    if (alive.expired()) return;
    when_idle(
        [this, snapshot, allowed] { allowed ? install(std::move(*snapshot)) : fail_here(allowed.error().message); });
  };
  if (!target_.before_replacing) return go_on({});
  when_idle([this, go_on] { target_.before_replacing(offered_.replication_id, go_on); });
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
  connection_->resume_reading();
  awaits_files_ = true;
  begin_streaming();
  on_data();
}

void PrimaryLink::begin_streaming() {
  applier_ = std::make_unique<StreamApplier>(server_, stream_, stats_);
  Client& client = applier_->client();
  client.remote = connection_->remote();
  client.local = connection_->local();
  server_.clients().enlist(client);
  acknowledgement_due_ = true;
  fault_.clear();
  ++writes_;  // Whatever came before this connection.
  enter(State::kStreaming);
}

bool PrimaryLink::apply() {
  const Result<StreamApplier::Seen> applied = applier_->apply(connection_->input());
  if (!applied) {
    stream_.diverge();
    handlers_.on_new_history();
    fail_here(applied.error().message);
    return false;
  }
  const StreamApplier::Seen& seen = *applied;
  if (seen.write) ++writes_;
  acknowledgement_due_ |= seen.ack_request || (seen.ping && target_.fleet);
  if (epoch_begins_at_ && stream_.end() >= *epoch_begins_at_) {
    stream_.set_origin(target_.fleet->group, target_.fleet->epoch);
    epoch_begins_at_.reset();
    handlers_.on_change();
  }
  // The position is made known first: a sentinel must never see less than the primary was promised.
  handlers_.on_applied();
  if (std::exchange(acknowledgement_due_, false)) acknowledge();
  return true;
}

void PrimaryLink::acknowledge() {
  if (!up()) return;
  if (!target_.fleet || durable_writes_ == writes_) return send_acknowledgement(stream_.end());
  storage_.when_durable([this, offset = stream_.end(), writes = writes_, alive = std::weak_ptr(alive_)] {
    if (alive.expired()) return;
    durable_writes_ = writes;
    awaits_files_ = false;
    send_acknowledgement(offset);
  });
  // This confirms nothing, and keeps the stream flowing meanwhile.
  if (awaits_files_) send_acknowledgement({});
}

void PrimaryLink::send_acknowledgement(ReplOffset offset) {
  const IntegerText applied(static_cast<std::int64_t>(number(offset)));
  const IntegerText synced(static_cast<std::int64_t>(storage_.synced_offset().value_or(UINT64_MAX)));
  resp::Writer out(outgoing_);
  if (const auto& fleet = target_.fleet) {
    const IntegerText epoch(static_cast<std::int64_t>(number(fleet->epoch)));
    const IntegerText received(static_cast<std::int64_t>(number(stream_.end()) + unapplied_bytes()));
    out.bulks({"REPLCONF", "ACK", applied, "FACK", synced, epoch, fleet->credentials.self.run.text, received});
  } else {
    out.bulks({"REPLCONF", "ACK", applied, "FACK", synced});
  }
  connection_->write(outgoing_.view());
  outgoing_.clear();
}

void PrimaryLink::on_timer() {
  if (state_ == State::kWaiting || server_.dispatcher().busy()) return;
  const bool awaits_loader = copy_ && !copy_->wants_more();
  if (!awaits_loader && monotonic_now() - last_heard_ > options_.timeout()) return fail("silent for repl-timeout");
  if (state_ == State::kCopying) connection_->write("\n");
  acknowledge();
}

void PrimaryLink::on_client_closed(const Client& client) {
  if (applier_ && &client == &applier_->client()) when_idle([this] { fail("its client was closed"); });
}

// The cause is on this node and may last, while each try costs the primary a full copy.
void PrimaryLink::fail_here(std::string reason) {
  const bool again = monotonic_now() - std::exchange(faulted_at_, monotonic_now()) < 4 * kLongestFaultDelay;
  fault_delay_ = std::clamp<Micros>(again ? 2 * fault_delay_ : Micros(0), Millis(100), kLongestFaultDelay);
  fault_ = reason;
  fail(std::move(reason));
  retry_.after(fault_delay_, [this] { connect(); });
}

void PrimaryLink::fail(std::string reason) {
  const Instant now = monotonic_now();
  const bool was_healthy = up() && now - applier_->client().created > Seconds(1);
  if (up()) down_since_ = now;
  if (was_healthy || reason != last_error_)
    log::warn("no link to the primary {}: {}", to_string(target_.address), reason);
  last_error_ = std::move(reason);

  // A copy that breaks off costs the primary a fork at each try.
  const Micros longest = state_ == State::kCopying ? Micros(Seconds(5)) : target_.fleet ? Millis(250) : Millis(1000);
  const Micros shortest = state_ == State::kCopying ? Millis(100) : Millis(2);
  retry_delay_ = std::clamp(was_healthy ? Micros(0) : 2 * retry_delay_, shortest, longest);
  retry_.after(retry_delay_, [this] { connect(); });

  alive_.reset();
  handshake_.reset();
  copy_.reset();
  connection_.reset();
  applier_.reset();
  epoch_begins_at_.reset();
  awaits_files_ = false;
  enter(State::kWaiting);
}

}  // namespace redoubt::server
