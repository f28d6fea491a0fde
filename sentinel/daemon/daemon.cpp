#include "sentinel/daemon/daemon.h"

#include <unistd.h>

#include "common/base/version.h"
#include "common/tls/startup.h"
#include "sentinel/messages/codec.h"

namespace redoubt::sentinel {
namespace {

constexpr std::size_t kLongestStockReply = 1024 * 1024;
constexpr std::size_t kMostComplaints = 1024;

Now time_on(const Clock& clock) { return {clock.now(), clock.wall()}; }

Options with_ids(Options options, const SentinelId& id, Entropy& entropy) {
  options.id = id;
  options.run = {entropy.hex(kIdDigits)};
  return options;
}

Saved with_keys(Saved saved, SavedKeys keys) {
  saved.keys = std::move(keys);
  return saved;
}

std::optional<UserFile> user_file_in(const Configuration& configuration, Disk& disk) {
  if (configuration.acl_file.empty()) return std::nullopt;
  return UserFile{disk, configuration.acl_file, configuration.users.at("default"), configuration.all_channels};
}

}  // namespace

Daemon::Daemon(const net::Machine& machine, Configuration configuration, std::function<void(int)> stop)
    : configuration_(std::move(configuration)),
      loop_(machine.loop),
      stop_(std::move(stop)),
      secret_(loop_, configuration_.secret,
              [this](const auto& in_use) { step([&] { passwords_.use(secret_.values(), in_use); }); }),
      tls_(configuration_.tls_links.any()
               ? tls::load_for_daemon(loop_, configuration_.tls, configuration_.tls_links.port != 0)
               : nullptr),
      etcd_tls_(configuration_.etcd_tls ? tls::load_for_daemon(loop_, *configuration_.etcd_tls, false) : nullptr),
      journal_(loop_, machine.threads, machine.disk, machine.entropy, configuration_.directory,
               configuration_.options.etcd.empty() ? "quorum" : "etcd",
               [this](const Result<std::uint64_t>& sequence) {
                 if (sequence) return step([&] { io_.synced(*sequence); });
                 perform(Stop{sequence.error().message});
               }),
      key_file_(loop_, machine.threads, machine.disk, configuration_.directory, journal_.id(),
                [this](const Status& outcome) { step([&] { io_.keys_synced(outcome); }); }),
      scripts_(
          loop_, Millis(configuration_.script_timeout_ms), Millis(configuration_.script_retry_ms),
          [this](std::string_view channel, const std::string& text) { perform(Publish{std::string(channel), text}); }),
      io_(time_on(loop_), machine.entropy.seed()),
      sentinel_(io_, with_ids(configuration_.options, journal_.id(), machine.entropy),
                with_keys(journal_.saved(), key_file_.take_saved())),
      client_service_(sentinel_, {.users = configuration_.users,
                                  .user_file = user_file_in(configuration_, machine.disk),
                                  .all_channels = configuration_.all_channels,
                                  .command_names = configuration_.command_names,
                                  .protected_mode = configuration_.protected_mode,
                                  .protected_commands = configuration_.protected_commands,
                                  .port = configuration_.options.address.port,
                                  .process_id = ::getpid(),
                                  .config_file = configuration_.file,
                                  .scripts = [this] { return scripts_.pending(); },
                                  .shut_down = [this] { stop_(0); }}),
      timer_(loop_),
      overflow_(loop_, {.on_link = std::bind_front(&Daemon::accept_link, this)}) {
  if (!configuration_.may_found && sentinel_.store().newest().blank()) {
    throw StartupError(
        fmt::format("the directory {} holds no fleet, and this sentinel knows no others: list every sentinel "
                    "with --peers or known-sentinel lines, or give --peers {} for a fleet of this one alone",
                    configuration_.directory, to_string(configuration_.options.address)));
  }
  listen();
  log::info("Redoubt {} sentinel {} is listening on port {}", version(), journal_.id().text,
            configuration_.options.address.port);
  if (configuration_.secret.values.empty())
    log::warn("No fleet secret is set, so only stock servers can be supervised");
  // With etcd, no failover waits for this disk.
  if (configuration_.options.etcd.empty())
    disk_timer_.every(Seconds(1), [this] { io_.set_slowest_sync(journal_.measure_disk()); });
  time_backlog();
}

// A timer waits its turn behind the sockets that are ready, so its lateness is theirs. When a zone is lost, the answers
// of live nodes can wait there for longer than the nodes may be silent.
void Daemon::time_backlog() {
  step([] {});
  backlog_timer_due_ = next_beat(loop_.now(), Peers::kHeartbeat);
  backlog_timer_.at(backlog_timer_due_, [this] { time_backlog(); });
}

void Daemon::step(FunctionRef<void()> input) {
  io_.advance(time_on(loop_));
  io_.note_backlog(io_.now() - backlog_timer_due_);
  input();
  for (const Effect& effect : io_.take_effects()) std::visit([&](const auto& each) { perform(each); }, effect);
  encoded_.clear();
  const std::optional<Instant> due = io_.next_alarm();
  if (!due || ring_posted_) return;
  if (*due <= io_.now()) {
    ring_posted_ = true;
    loop_.post([this] {
      ring_posted_ = false;
      step([&] { io_.ring(); });
    });
  } else if (!timer_due_ || *due < *timer_due_) {
    timer_due_ = due;
    timer_.at(*due, [this] {
      timer_due_.reset();
      step([&] { io_.ring(); });
    });
  }
}

void Daemon::deliver(LinkId link, const Arrival& arrival) {
  step([&] { io_.deliver(link, arrival); });
}

void Daemon::lose(LinkId link, const net::Disconnect& why) {
  const Arrival arrival = why;
  wires_.erase(link);
  deliver(link, arrival);
}

control::Credentials Daemon::credentials() const {
  return {&secret_, sentinel_.identity(),
          configuration_.tls_links.within_fleet(configuration_.port) ? tls_.get() : nullptr};
}

// A bad certificate would otherwise look like a server that is down. Each is named once, since dialling goes on.
void Daemon::complain(const net::Address& address, const net::Disconnect& why) {
  if (why.cause != net::Disconnect::Cause::kTls) return;
  const std::string complaint = fmt::format("Cannot reach {}: {}", to_string(address), why.message);
  if (complaints_.size() == kMostComplaints) complaints_.clear();
  if (complaints_.insert(complaint).second) log::warn("{}", complaint);
}

control::Link::Handlers Daemon::link_handlers(LinkId link, bool dialled) {
  return {.on_open =
              [this, link, dialled] {
                const control::Link& opened = *wires_.at(link).link;
                const control::Identity peer = opened.peer();
                if (dialled) return deliver(link, Opened{peer, opened.remote()});
                step([&] { sentinel_.accept(link, peer, opened.remote().host); });
              },
          .on_close = [this, link](const net::Disconnect& why) { lose(link, why); },
          .on_line = [this, link](std::string_view line) -> Status {
            if (wires_.at(link).link->peer().program == control::Program::kSentinel) {
              deliver(link, std::make_shared<const PeerMessage>(TRY(decode_peer_message(line))));
            } else {
              deliver(link, std::make_shared<const control::Message>(TRY(control::decode(line))));
            }
            return {};
          }};
}

void Daemon::perform(const Dial& dial) {
  const LinkId link = dial.link;
  const auto on_close = [this, link, address = dial.address](const net::Disconnect& why) {
    complain(address, why);
    lose(link, why);
  };
  if (dial.kind != Dial::Kind::kStock) {
    control::Link::Handlers handlers = link_handlers(link, true);
    handlers.on_close = on_close;
    wires_[link].link = control::Link::dial(loop_, dial.address, credentials(), std::move(handlers));
    return;
  }
  wires_[link].stock =
      loop_.dial(dial.address,
                 {.on_connect = [this, link] { deliver(link, Opened{.remote = wires_.at(link).stock->remote()}); },
                  .on_data = [this, link] { read_replies(link); },
                  .on_close = on_close},
                 configuration_.tls_links.replication ? tls_.get() : nullptr);
}

void Daemon::read_replies(LinkId link) {
  while (wires_.contains(link)) {
    ByteBuffer& input = wires_.at(link).stock->input();
    Result<std::optional<resp::Value>> reply = resp::take_value(input);
    if (!reply || (!*reply && input.size() > kLongestStockReply)) {
      return lose(link, {net::Disconnect::Cause::kFailed, "it does not answer as a Redis server does"});
    }
    if (!*reply) return;
    deliver(link, std::move(**reply));
  }
}

void Daemon::perform(const Post& post) {
  const LinkId link = post.link;
  http::FetchRequest request{
      .method = "POST", .url = post.url, .body = post.body, .timeout = post.timeout, .tls = etcd_tls_.get()};
  if (!post.authorization.empty()) request.headers.emplace_back("Authorization", post.authorization);
  if (post.streamed)
    request.on_data = [this, link](std::string_view bytes) { deliver(link, Body{std::string(bytes)}); };
  wires_[link].fetch = http::Fetch::start(loop_, std::move(request), [this, link](Result<http::Response> response) {
    using Cause = net::Disconnect::Cause;
    if (!response) return lose(link, {Cause::kFailed, response.error().message});
    if (response->status != 200) {
      return lose(link, {Cause::kFailed, fmt::format("HTTP {}: {}", response->status, response->body.substr(0, 200))});
    }
    deliver(link, Body{std::move(response->body)});
    lose(link, {Cause::kClosed, ""});
  });
}

void Daemon::perform(const Send& send) {
  const auto wire = wires_.find(send.link);
  if (wire == wires_.end()) return;
  const auto send_once_encoded = [&](const auto& message) {
    if (message.use_count() == 1) return wire->second.link->send_line(encode(*message));
    std::string& line = encoded_[message.get()];
    if (line.empty()) line = encode(*message);
    wire->second.link->send_line(line);
  };
  if (const auto* words = std::get_if<std::vector<std::string>>(&send.payload)) {
    wire->second.stock->write(resp::encode_request(std::vector<std::string_view>(words->begin(), words->end())));
  } else if (const auto* message = std::get_if<ControlPtr>(&send.payload)) {
    send_once_encoded(*message);
  } else {
    send_once_encoded(std::get<PeerPtr>(send.payload));
  }
}

void Daemon::perform(const Publish& event) {
  client_service_.publish(event.channel, event.payload);
  log::info("{} {}", event.channel, event.payload);
}

void Daemon::perform(const Stop& stop) {
  log::error("Stopping: {}", stop.reason);
  stop_(1);
}

void Daemon::perform(const Log& entry) { log::write(entry.level, "{}", fmt::make_format_args(entry.text)); }

}  // namespace redoubt::sentinel
