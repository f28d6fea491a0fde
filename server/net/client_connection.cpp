#include "server/net/client_connection.h"

#include <algorithm>
#include <array>

#include "common/base/log.h"
#include "common/resp/errors.h"
#include "server/data/keyspace/db.h"
#include "server/engine/buffer_budget.h"
#include "server/engine/clients.h"
#include "server/engine/command_table.h"
#include "server/engine/dispatcher.h"
#include "server/engine/lookahead.h"
#include "server/engine/proxy_hooks.h"
#include "server/net/client_limits.h"
#include "server/net/turns.h"

namespace redoubt::server {
namespace {

constexpr std::size_t kBatchSize = Lookahead::kMostRequests;
constexpr std::size_t kLoneRequestBytes = 192;  // Input up to this size has too few requests to be a batch of its own.
constexpr std::size_t kConnectionBytes = 1024;  // The socket's state, and the entries that list a client.

struct Parsed {
  std::size_t first_argument;
  std::size_t argument_count;
  std::size_t bytes;
  Dispatcher::Prepared prepared;
};

}  // namespace

ClientConnection::ClientConnection(const Services& services, Client& client,
                                   std::unique_ptr<net::Connection> connection)
    : services_(services),
      client_(client),
      clients_(services.clients),
      output_hold_(services.output_hold),
      connection_(std::move(connection)) {
  connection_->start({.on_data = [this] { on_data(); },
                      .on_writable = [this] { flush(); },
                      .on_close =
                          [this](const net::Disconnect& end) {
                            end.cause == net::Disconnect::Cause::kClosed ? client_.close() : client_.interrupt();
                          },
                      .on_input_end = [this] { on_input_end(); },
                      .urgency = net::Urgency::kUrgent});
  count_overhead();
}

ClientConnection::~ClientConnection() { clients_.backlog_ -= backlog_; }

void ClientConnection::on_data() {
  // A long script of this client's is letting the loop turn, and its arguments are views of the input.
  if (pumping_) return connection_->pause_reading();
  if (!services_.turns.gather(client_, connection_->input().size() <= kLoneRequestBytes, last_counted_)) return pump();
  connection_->pause_reading();
}

void ClientConnection::on_input_end() {
  input_ended_ = true;
  pump();
}

// The client has sent its last request. It may have gone for good, so nothing is run or popped for it later.
void ClientConnection::finish_if_waiting_in_vain() {
  const bool is_blocked = client_.suspended() && client_.last_command->has(Flag::kBlocking);
  if (is_blocked) client_.resume();
  finishing_ |= is_blocked || (!client_.suspended() && !throttled_);
}

void ClientConnection::look_ahead(Lookahead& lookahead) {
  const std::string_view input = connection_->input().view().substr(0, kLoneRequestBytes);
  if (pumping_ || !input.starts_with('*')) return;
  arguments_.clear();
  const Result<std::size_t> size = resp::RequestParser().parse(input, arguments_, {kLoneRequestBytes});
  if (size && !arguments_.empty()) lookahead.add(services_.commands.find(arguments_), arguments_);
}

void ClientConnection::pump() {
  if (pumping_ || client_.closed()) return;
  pumping_ = true;
  postponed_ = false;
  services_.dispatcher.start_clock();
  client_.last_active = services_.dispatcher.now();
  while (may_run() && !connection_->input().empty() && run_batch()) {
  }
  client_.last_active = services_.dispatcher.now();  // A long command is no idle time.
  pumping_ = false;
  throttled_ = client_.output().size() >= throttle_bytes();
  const std::size_t waiting = input_size();
  input_ended_ ? finish_if_waiting_in_vain() : regulate_input();
  if (waiting > static_cast<std::size_t>(clients_.limits.query_buffer_bytes)) [[unlikely]] {
    log::warn("closing client {}: its waiting requests exceed client-query-buffer-limit", to_string(client_.remote));
    ++clients_.stats.query_limit_closes;
    client_.close();
  }
  flush();
  // A buffer keeps its memory until the last byte of it has been sent.
  if (waiting + client_.output().capacity() >= kLargeBufferBytes) services_.limits.on_large_client();
}

void ClientConnection::regulate_input() {
  const std::size_t waiting = input_size();
  const bool is_large = waiting >= kLargeBufferBytes;
  if (!std::exchange(paced_, is_large && throttled_ && clients_.crowded())) input_allowed_ = waiting;
  // Stop reading from a postponed client, which would be closed for the input that piles up while we make it wait.
  // Stop reading from one that has not logged in, which could fill the memory.
  const bool must_wait = is_large && (postponed_ || !client_.authenticated);
  if (must_wait || (paced_ && waiting >= input_allowed_)) return connection_->pause_reading();
  if (!is_large || has_room_for_input()) return connection_->resume_reading();

  connection_->pause_reading();
  const Error refusal = services_.budget.refusal();
  log::warn("closing client {}: there is no memory for more of its requests", to_string(client_.remote));
  // Behind requests that have not run, the error would be taken for the reply to one of them.
  if (may_run()) services_.dispatcher.reject(client_, nullptr, refusal);
  flush();
  ++clients_.stats.evicted;
  client_.close();
}

// Input that is nearly full is doubled before the next read.
bool ClientConnection::has_room_for_input() {
  constexpr std::size_t kNearlyFull = 16 * 1024;
  ByteBuffer& input = connection_->input();
  return input.reserve(0).size() >= kNearlyFull || input.size() < kLargeBufferBytes ||
         services_.budget.has_room_for_buffer(2 * input.size());
}

void ClientConnection::allow_input(std::size_t bytes) {
  input_allowed_ = std::min(input_allowed_, input_size()) + bytes;
  pump_soon();
}

void ClientConnection::count_backlog() {
  const std::size_t backlog = input_size() + client_.output().size();
  clients_.backlog_ += backlog - std::exchange(backlog_, backlog);
}

void ClientConnection::count_overhead() {
  overhead_.set(sizeof(Client) + sizeof *this + kConnectionBytes + arguments_.capacity() * sizeof(std::string_view));
}

// A client with this much output waiting runs nothing more until it has read some.
std::size_t ClientConnection::throttle_bytes() const {
  return client_.authenticated && !clients_.crowded() ? 8 * 1024 * 1024 : 64 * 1024;
}

void ClientConnection::pump_soon() {
  if (std::exchange(pump_posted_, true)) return;
  const auto pump_if_open = [this, &clients = clients_, id = client_.id] {
    if (clients.find(id) == nullptr) return;
    pump_posted_ = false;
    pump();
  };
  services_.scheduler.post(pump_if_open, net::Urgency::kUrgent);
}

bool ClientConnection::may_run() const {
  return !client_.closed() && !client_.suspended() && !finishing_ && client_.output().size() < throttle_bytes();
}

bool ClientConnection::run_batch() {
  const resp::RequestLimits limits{services_.facts.max_bulk_bytes, !client_.authenticated};
  std::string_view input = connection_->input().view();
  std::array<Parsed, kBatchSize> batch;
  Lookahead lookahead;
  std::size_t count = 0;
  arguments_.clear();
  // Logging in changes the limits for the next request.
  while (count < (client_.authenticated ? kBatchSize : 1) && !input.empty()) {
    const std::size_t first = arguments_.size();
    const Result<std::size_t> size = parser_.parse(input, arguments_, limits);
    if (!size && count == 0) {
      services_.dispatcher.reject(client_, nullptr, size.error());
      finish({});
    }
    if (!size || *size == 0) break;
    input.remove_prefix(*size);
    const Argv argv = Argv(arguments_).subspan(first);
    const Command* command = argv.empty() ? nullptr : services_.commands.find(argv);
    batch[count++] = {first, argv.size(), *size, {command, lookahead.add(command, argv)}};
  }
  count_overhead();
  lookahead.prefetch(services_.databases[client_.db].table());

  std::size_t ran = 0;
  for (; ran < count && may_run(); ++ran) {
    const Parsed& request = batch[ran];
    const Argv argv = Argv(arguments_).subspan(request.first_argument, request.argument_count);
    if (request.prepared.command == nullptr && !argv.empty() && resp::looks_like_http(argv[0])) {
      log::warn("closing client {}: it sent an HTTP request", to_string(client_.remote));
      client_.close();
    } else if (!argv.empty()) {
      const Dispatcher::Outcome outcome = client_.proxy ? client_.proxy->execute(argv, request.prepared)
                                                        : services_.dispatcher.execute(client_, argv, request.prepared);
      postponed_ = outcome == Dispatcher::Outcome::kPostponed;
      if (postponed_) break;
    }
    connection_->input().consume(request.bytes);
    bytes_in_ += request.bytes;
    clients_.stats.bytes_in += request.bytes;
  }
  if (services_.dispatcher.is_in_long_unit(client_)) services_.dispatcher.end_long_unit();
  parser_.release();
  if (arguments_.capacity() > 4096) {
    arguments_ = std::vector<std::string_view>();
    count_overhead();
  }
  if (ran < count) parser_.abandon();  // It may be partway through a request behind the ones that now wait.
  if (postponed_) clients_.note_postponed(client_);
  return count > 0 && ran == count;
}

void ClientConnection::finish(Receiver receiver) {
  finishing_ = true;
  receiver_ = std::move(receiver);
  pump_soon();
}

void ClientConnection::replied(bool reveals_data, bool wrote) {
  if (reveals_data && output_hold_.active()) return hold(wrote);
  (held_.empty() ? released_ : held_.back().end) = bytes_out_ + client_.output().size();
}

void ClientConnection::pushed(std::size_t bytes) {
  unread_pushes_ = std::min(unread_pushes_ + bytes, client_.output_size());
  replied(true, false);
  enforce_output_limit();
  if (!std::exchange(flush_scheduled_, true)) clients_.flush_soon(client_);
  if (client_.output().size() >= kLargeBufferBytes) services_.budget.check();
}

void ClientConnection::hold(bool wrote) {
  const Ticket ticket = output_hold_.open_ticket();
  if (held_.empty() || held_.back().ticket != ticket) held_.push_back({ticket, 0, false});
  held_.back().end = bytes_out_ + client_.output().size();
  held_.back().wrote |= wrote;
  if (!std::exchange(listed_as_holding_, true)) clients_.note_holding(client_);
}

bool ClientConnection::release(Ticket ticket) {
  const auto kept = std::ranges::upper_bound(held_, ticket, {}, &Held::ticket);
  if (kept != held_.begin()) {
    released_ = std::prev(kept)->end;
    held_.erase(held_.begin(), kept);
    flush();
  }
  listed_as_holding_ = !held_.empty();
  return listed_as_holding_;
}

bool ClientConnection::holds_write(Ticket up_to) const {
  return std::ranges::any_of(held_, [&](const Held& held) { return held.wrote && held.ticket <= up_to; });
}

void ClientConnection::flush() {
  flush_scheduled_ = false;
  if (client_.closed() || client_.running > 0) return;  // Sending would shift the marks in a reply being written.
  ByteBuffer& output = client_.output();
  if (released_ > bytes_out_) {
    const std::size_t sent = connection_->try_write(output.view().substr(0, released_ - bytes_out_));
    output.consume(sent);
    bytes_out_ += sent;
    clients_.stats.bytes_out += sent;
    ++clients_.stats.writes;
  }
  count_backlog();
  if (throttled_ && output.size() < throttle_bytes()) {
    throttled_ = false;
    pump_soon();
  }
  if (!output.empty()) return enforce_output_limit();
  output.clear();
  unread_pushes_ = 0;
  if (!finishing_ || pumping_ || connection_->queued() > 0) return;
  client_.close();
  if (receiver_) {
    connection_->start({});
    receiver_(std::move(connection_));
  }
}

void ClientConnection::enforce_output_limit() {
  const OutputLimit& limit = clients_.output_limit(client_);
  const auto size = static_cast<std::int64_t>(client_.output_size());
  bool exceeded = limit.hard_bytes > 0 && size >= limit.hard_bytes;
  // Throttling cannot stop invalidations, so they count as a subscriber's messages do.
  const std::int64_t push_limit = clients_.limits.pubsub.hard_bytes;
  exceeded |= push_limit > 0 && std::min<std::int64_t>(size, unread_pushes_) >= push_limit;
  if (limit.soft_bytes > 0 && size >= limit.soft_bytes) {
    if (!over_soft_limit_since_) over_soft_limit_since_ = services_.scheduler.now();
    exceeded |= services_.scheduler.now() - *over_soft_limit_since_ > limit.soft_time;
  } else {
    over_soft_limit_since_.reset();
  }
  if (!exceeded || client_.closed()) return;
  log::warn("closing client {}: its unread output exceeds client-output-buffer-limit", to_string(client_.remote));
  ++clients_.stats.output_limit_closes;
  client_.close();
}

std::size_t ClientConnection::input_size() const {
  return connection_->input().size() + (client_.transaction ? client_.transaction->bytes : 0);
}

std::size_t ClientConnection::memory_usage() const {
  return sizeof(Client) + sizeof *this + connection_->input().capacity() + client_.output().capacity() +
         (client_.transaction ? client_.transaction->bytes : 0);
}

}  // namespace redoubt::server
