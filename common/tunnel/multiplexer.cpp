#include "common/tunnel/multiplexer.h"

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <deque>
#include <unordered_map>
#include <vector>

namespace redoubt::tunnel {
namespace {

using net::Disconnect;

// A packet is a channel's number in four bytes, a type in one, a length in three, and that many bytes.
enum class Packet : char {
  kData = 'd',
  kOpen = 'o',
  kCredit = 'c',
  kEnd = 'e',
  kClose = 'x',
  kInterrupt = 'i',
  kNotice = 'n'
};
constexpr std::size_t kPacketHeader = 8;
constexpr std::size_t kLongestPacket = 64 * 1024;
constexpr std::size_t kCreditBytes = Multiplexer::kWindowBytes / 4;  // What one kCredit grants.
constexpr std::size_t kCongestedBytes = 1 << 20;                     // Channels wait while this much is unsent.
constexpr std::size_t kMostUnsentBytes = 16 << 20;                   // Only a peer that never reads gets this far.
constexpr std::size_t kIdleCapacity = 4096;

struct Pipe {
  std::uint32_t number = 0;
  std::shared_ptr<net::Connection::Handlers> handlers;  // Null before start(), and after the end.
  ByteBuffer input;
  ByteBuffer arrived;  // Not yet in `input`, of which the owner may have views.
  ByteBuffer unsent;
  std::size_t credit = Multiplexer::kWindowBytes;
  std::size_t taken = 0;  // Moved to `input`, and not yet granted again.
  std::optional<Disconnect> end;
  bool input_ending = false;
  bool output_ending = false;
  bool paused = false;
  bool is_ready = false;
  bool awaits_room = false;
  bool awaits_link = false;
};

}  // namespace

struct Multiplexer::State : std::enable_shared_from_this<State> {
  State(net::Scheduler& loop, std::unique_ptr<net::Connection> connection, Handlers owner)
      : scheduler(loop), link(std::move(connection)), handlers(std::move(owner)) {}

  void put(std::uint32_t number, Packet type, std::string_view bytes = {}) {
    if (!link) return;
    auto* const header = reinterpret_cast<unsigned char*>(output.reserve(kPacketHeader + bytes.size()).data());
    boost::endian::store_little_u32(header, number);
    header[4] = static_cast<unsigned char>(type);
    boost::endian::store_little_u24(header + 5, static_cast<std::uint32_t>(bytes.size()));
    output.commit(kPacketHeader);
    output.append(bytes);
    if (output.size() >= kLongestPacket) flush();
    if (std::exchange(flush_posted, true)) return;
    scheduler.post(
        [self = shared_from_this()] {
          self->flush_posted = false;
          self->flush();
        },
        net::Urgency::kUrgent);
  }

  void flush() {
    if (link && !output.empty()) link->write(output.view());
    output.clear(4 * kLongestPacket);
  }

  std::size_t send(const std::shared_ptr<Pipe>& pipe, std::string_view bytes) {
    std::string_view rest = bytes;
    while (!rest.empty() && pipe->credit > 0 && !pipe->end && link->queued() < kCongestedBytes) {
      const std::string_view piece = rest.substr(0, std::min(pipe->credit, kLongestPacket));
      put(pipe->number, Packet::kData, piece);
      pipe->credit -= piece.size();
      rest.remove_prefix(piece.size());
    }
    if (!rest.empty() && !pipe->end) {
      pipe->awaits_room = true;
      if (pipe->credit > 0 && !std::exchange(pipe->awaits_link, true)) congested.push_back(pipe);
    }
    return bytes.size() - rest.size();
  }

  void send_unsent(const std::shared_ptr<Pipe>& pipe) {
    pipe->unsent.consume(send(pipe, pipe->unsent.view()));
    if (!pipe->unsent.empty()) return;
    pipe->unsent.clear(0);
    if (std::exchange(pipe->output_ending, false)) put(pipe->number, Packet::kEnd);
  }

  void read() {
    const auto self = shared_from_this();
    while (link && link->input().size() >= kPacketHeader) {
      const std::string_view input = link->input().view();
      const auto* const header = reinterpret_cast<const unsigned char*>(input.data());
      const std::size_t size = boost::endian::load_little_u24(header + 5);
      if (size > kLongestPacket) return fail({Disconnect::Cause::kFailed, "a packet is too long"});
      if (input.size() < kPacketHeader + size) break;
      link->input().consume(kPacketHeader + size);
      bytes_received += kPacketHeader + size;
      if (!take(boost::endian::load_little_u32(header), Packet{input[4]}, input.substr(kPacketHeader, size))) {
        return fail({Disconnect::Cause::kFailed, "a packet is malformed"});
      }
    }
    if (link && link->queued() > kMostUnsentBytes) fail({Disconnect::Cause::kFailed, "the peer does not read"});
  }

  bool take(std::uint32_t number, Packet type, std::string_view bytes) {
    if (type == Packet::kNotice) {
      if (handlers.on_notice) handlers.on_notice(bytes);
      return true;
    }
    const auto found = pipes.find(number);
    if (type == Packet::kOpen) {
      if (found != pipes.end() || !handlers.on_open) return false;
      handlers.on_open(make_channel(number), bytes);
      return true;
    }
    if (found == pipes.end()) return true;  // It was closed here while this was on its way.
    Pipe& pipe = *found->second;
    if (type == Packet::kData) {
      if (pipe.arrived.size() + bytes.size() > kWindowBytes) return false;
      pipe.arrived.append(bytes);
    } else if (type == Packet::kCredit) {
      pipe.credit += kCreditBytes;
    } else if (type == Packet::kEnd) {
      pipe.input_ending = true;
    } else if (type == Packet::kClose) {
      pipe.end = {Disconnect::Cause::kClosed, "the peer closed the channel"};
    } else if (type == Packet::kInterrupt) {
      pipe.end = {Disconnect::Cause::kFailed, "the peer interrupted the channel"};
    } else {
      return false;
    }
    mark_ready(found->second);
    if (pipe.end) pipes.erase(found);
    return true;
  }

  // Handlers run in a task of their own, so that the link is read again while one of them runs a long script.
  void mark_ready(const std::shared_ptr<Pipe>& pipe) {
    if (!std::exchange(pipe->is_ready, true)) ready.push_back(pipe);
    if (std::exchange(delivery_posted, true)) return;
    scheduler.post([self = shared_from_this()] { self->deliver_ready(); }, net::Urgency::kUrgent);
  }

  void deliver_ready() {
    delivery_posted = false;
    while (!ready.empty()) {
      const std::shared_ptr<Pipe> pipe = std::move(ready.front());
      ready.pop_front();
      pipe->is_ready = false;
      if (pipe->input.empty() || pipe->arrived.empty()) {
        deliver(pipe);
      } else {
        // More input may move what is there, and an urgent task can run while its owner has views of that.
        scheduler.post([self = shared_from_this(), pipe] { self->deliver(pipe); });
        offer_room(pipe);
      }
    }
  }

  void deliver(const std::shared_ptr<Pipe>& pipe) {
    if (!pipe->handlers) return;
    if (!pipe->arrived.empty() && (!pipe->paused || pipe->end)) {
      for (pipe->taken += pipe->arrived.size(); pipe->taken >= kCreditBytes; pipe->taken -= kCreditBytes) {
        put(pipe->number, Packet::kCredit);
      }
      pipe->input.empty() ? std::swap(pipe->input, pipe->arrived) : pipe->input.append(pipe->arrived.view());
      pipe->arrived.clear(kIdleCapacity);
      call(*pipe, &net::Connection::Handlers::on_data);
      if (pipe->input.empty()) pipe->input.clear(kIdleCapacity);
    }
    offer_room(pipe);
    if (!pipe->handlers || !pipe->arrived.empty()) return;
    if (pipe->end) {
      const auto last = std::exchange(pipe->handlers, nullptr);
      if (last->on_close) last->on_close(*pipe->end);
    } else if (!pipe->paused && std::exchange(pipe->input_ending, false)) {
      call(*pipe, &net::Connection::Handlers::on_input_end);
    }
  }

  void offer_room(const std::shared_ptr<Pipe>& pipe) {
    if (!pipe->awaits_room || pipe->end || pipe->credit == 0) return;
    pipe->awaits_room = false;
    send_unsent(pipe);
    if (pipe->unsent.empty()) call(*pipe, &net::Connection::Handlers::on_writable);
  }

  static void call(const Pipe& pipe, std::function<void()> net::Connection::Handlers::* which) {
    const auto kept = pipe.handlers;  // The handler may destroy the channel.
    if (kept && (*kept).*which) ((*kept).*which)();
  }

  void on_link_writable() {
    for (const std::shared_ptr<Pipe>& pipe : std::exchange(congested, {})) {
      pipe->awaits_link = false;
      mark_ready(pipe);
    }
  }

  void shut(const std::string& why) {
    flush();
    link.reset();
    congested.clear();
    std::vector<std::shared_ptr<Pipe>> open;
    for (auto& [number, pipe] : std::exchange(pipes, {})) open.push_back(std::move(pipe));
    std::ranges::sort(open, {}, &Pipe::number);
    for (const std::shared_ptr<Pipe>& pipe : open) {
      pipe->end = {Disconnect::Cause::kFailed, why};
      mark_ready(pipe);
    }
  }

  void fail(const Disconnect& why) {
    const auto self = shared_from_this();
    shut(why.message);
    if (handlers.on_close) handlers.on_close(why);
  }

  std::unique_ptr<Channel> make_channel(std::uint32_t number);

  net::Scheduler& scheduler;
  std::unique_ptr<net::Connection> link;  // Null once it has ended, and then so has every pipe.
  Handlers handlers;
  ByteBuffer output;
  std::unordered_map<std::uint32_t, std::shared_ptr<Pipe>> pipes;
  std::deque<std::shared_ptr<Pipe>> ready;
  std::vector<std::shared_ptr<Pipe>> congested;
  std::uint32_t last_number = 0;
  std::uint64_t bytes_received = 0;
  bool flush_posted = false;
  bool delivery_posted = false;
};

namespace {

class PipeChannel final : public Channel {
 public:
  PipeChannel(std::shared_ptr<Multiplexer::State> state, std::shared_ptr<Pipe> pipe)
      : Channel(pipe->input),
        state_(std::move(state)),
        pipe_(std::move(pipe)),
        remote_(state_->link->remote()),
        local_(state_->link->local()) {}

  ~PipeChannel() override {
    pipe_->handlers.reset();
    if (pipe_->end) return;
    pipe_->end = {Disconnect::Cause::kClosed, ""};
    state_->put(pipe_->number, interrupted_ ? Packet::kInterrupt : Packet::kClose);
    state_->pipes.erase(pipe_->number);
  }

  void mark_interrupted() override { interrupted_ = true; }
  void set_remote(net::Address remote) override { remote_ = std::move(remote); }

  void start(Handlers handlers) override {
    pipe_->handlers = std::make_shared<Handlers>(std::move(handlers));
    pipe_->paused = false;
    if (!pipe_->arrived.empty() || pipe_->end) state_->mark_ready(pipe_);
  }
  void pause_reading() override { pipe_->paused = true; }
  void resume_reading() override {
    const bool has_news = !pipe_->arrived.empty() || pipe_->input_ending;
    if (std::exchange(pipe_->paused, false) && has_news) state_->mark_ready(pipe_);
  }

  void write(std::string_view bytes) override { pipe_->unsent.append(bytes.substr(try_write(bytes))); }
  std::size_t try_write(std::string_view bytes) override {
    return pipe_->unsent.empty() ? state_->send(pipe_, bytes) : 0;
  }
  std::size_t queued() const override { return pipe_->unsent.size(); }
  std::size_t undelivered() const override { return 0; }
  bool flush() override {
    state_->flush();
    return !pipe_->end && state_->link->flush();
  }
  void end_output() override {
    pipe_->output_ending = !pipe_->end;
    state_->send_unsent(pipe_);
  }

  bool is_connecting() const override { return false; }
  const net::Address& remote() const override { return remote_; }
  const net::Address& local() const override { return local_; }
  int descriptor() const override { return pipe_->end ? -1 : state_->link->descriptor(); }
  void set_keepalive(int /*idle_seconds*/) override {}

  // The link's certificate is the proxy's, and must log in none of its clients.
  const tls::Session* tls() const override { return nullptr; }
  void secure(std::shared_ptr<tls::Session> /*session*/) override { REDOUBT_CHECK(false); }
  Detached detach() override {
    REDOUBT_CHECK(false);
    return {};
  }

 private:
  const std::shared_ptr<Multiplexer::State> state_;
  const std::shared_ptr<Pipe> pipe_;
  net::Address remote_;
  const net::Address local_;
  bool interrupted_ = false;
};

}  // namespace

std::unique_ptr<Channel> Multiplexer::State::make_channel(std::uint32_t number) {
  const auto pipe = std::make_shared<Pipe>();
  pipe->number = number;
  pipes.emplace(number, pipe);
  return std::make_unique<PipeChannel>(shared_from_this(), pipe);
}

Multiplexer::Multiplexer(net::Scheduler& scheduler, std::unique_ptr<net::Connection> link, Handlers handlers)
    : state_(std::make_shared<State>(scheduler, std::move(link), std::move(handlers))) {
  State* const state = state_.get();
  state->link->start({.on_data = [state] { state->read(); },
                      .on_writable = [state] { state->on_link_writable(); },
                      .on_close = [state](const Disconnect& why) { state->fail(why); },
                      .urgency = net::Urgency::kUrgent});
}

Multiplexer::~Multiplexer() { state_->shut("the link was closed"); }

std::unique_ptr<Channel> Multiplexer::open(std::string_view details) {
  while (state_->pipes.contains(++state_->last_number)) {
  }
  state_->put(state_->last_number, Packet::kOpen, details);
  return state_->make_channel(state_->last_number);
}

void Multiplexer::notify(std::string_view notice) { state_->put(0, Packet::kNotice, notice); }
const net::Connection& Multiplexer::link() const { return *state_->link; }
std::size_t Multiplexer::channels() const { return state_->pipes.size(); }
std::uint64_t Multiplexer::bytes_received() const { return state_->bytes_received; }

}  // namespace redoubt::tunnel
