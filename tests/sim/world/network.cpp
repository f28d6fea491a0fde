#include "tests/sim/world/network.h"

#include <algorithm>
#include <deque>

namespace redoubt::sim {

using Handlers = net::Connection::Handlers;
using Cause = net::Disconnect::Cause;

// One end of a connection: what the kernel holds, and what the real Connection adds to that.
struct Socket : std::enable_shared_from_this<Socket> {
  enum class Kind { kOpen, kAccepted, kData, kEnd };
  enum class Fate { kInFlight, kLost, kArrived };
  struct Segment {
    Kind kind;
    std::string bytes;
    Fate fate = Fate::kLost;
  };

  Socket(VirtualNetwork& owner, Computer& on, Thread& by)
      : network(owner), world(owner.world_), computer(on), thread(&by) {}

  void transmit(Kind kind, std::string bytes = {}) {
    wire.push_back({kind, std::move(bytes)});
    if (timeouts == 0) launch(wire.back());
  }

  // The segment stays on the wire until it has arrived, so the reference lasts.
  void launch(Segment& segment, Micros wait = {}) {
    segment.fate = Fate::kInFlight;
    world.after(wait + network.delay_between(computer, *target),
                [self = shared_from_this(), &segment] { self->land(segment); });
  }

  void land(Segment& segment) {
    if (vanished) return;
    if (network.loses_packet(computer, *target)) return lose(segment);
    segment.fate = Fate::kArrived;
    repeat_losses(std::exchange(timeouts, 0) > 0 ? nullptr : &segment);
    for (; !wire.empty() && wire.front().fate == Fate::kArrived; wire.pop_front()) arrive(wire.front());
    if (closed && wire.empty()) peer.reset();
  }

  void lose(Segment& segment) {
    segment.fate = Fate::kLost;
    if (timeout) return;
    const bool is_connecting = wire.front().kind == Kind::kOpen || wire.front().kind == Kind::kAccepted;
    const Micros first = is_connecting ? Millis(1000) : Millis(200);
    timeout = ++last_timeout;
    world.after(first * (1 << std::min(timeouts, 9)), [self = shared_from_this(), which = timeout] {
      if (self->timeout == which) self->on_timeout();
    });
  }

  void on_timeout() {
    timeout.reset();
    if (closed && wire.front().kind == Kind::kOpen) return;
    ++timeouts;
    launch(*std::ranges::find(wire, Fate::kLost, &Segment::fate));
  }

  // Those before `arrived`, or all of them, once the peer's acknowledgement has come back.
  void repeat_losses(const Segment* arrived) {
    if (!timeout && arrived != nullptr) return;
    for (Segment& segment : wire) {
      if (&segment == arrived) break;
      if (segment.fate == Fate::kLost) launch(segment, network.delay_between(*target, computer));
    }
    if (std::ranges::count(wire, Fate::kLost, &Segment::fate) == 0) timeout.reset();
  }

  void arrive(const Segment& segment) {
    if (segment.kind == Kind::kOpen) return network.accept(shared_from_this());
    if (!peer) return;
    if (peer->closed) return segment.kind == Kind::kEnd ? void() : break_after(network.latency, Cause::kClosed);
    if (segment.kind == Kind::kAccepted) return peer->post([socket = peer.get()] { socket->on_connected(); });
    peer->inbox += segment.bytes;
    peer->peer_ended |= segment.kind == Kind::kEnd;
    if (closed && segment.kind == Kind::kEnd && peer->awaiting_room) peer->break_after(network.latency, Cause::kClosed);
    peer->notice();
  }

  void break_after(Micros delay, Cause cause) {
    world.after(delay, [self = shared_from_this(), cause] {
      if (self->closed || self->broken) return;
      self->broken = cause;
      self->inbox.clear();
      if (!self->connected || self->awaiting_room) self->post([socket = self.get()] { socket->fail(*socket->broken); });
      self->notice();
    });
  }

  // On the thread that owns the socket when the task's turn comes.
  void post(Task task) {
    if (closed || thread == nullptr) return;
    world.post(*thread, [self = shared_from_this(), owner = thread, task = std::move(task)] {
      if (!self->closed && self->thread == owner) task();
    });
  }

  void on_connected() {
    connected = reading = true;
    drain();
    call(&Handlers::on_connect);
    notice();
  }

  void notice() {
    if (!reading || (inbox.empty() && !peer_ended && !broken) || std::exchange(noticed, true)) return;
    post([this] { read(); });
  }

  void read() {
    noticed = reading = false;
    if (broken) return fail(*broken);
    if (inbox.empty()) {
      if (!handlers->on_input_end) return fail(Cause::kClosed);
      paused = true;
      return call(&Handlers::on_input_end);
    }
    const std::size_t count = world.chance(0.05) ? 1 + world.random.below(inbox.size()) : inbox.size();
    if (input.empty()) input.clear();
    input.append(std::string_view(inbox).substr(0, count));
    inbox.erase(0, count);
    if (peer) peer->on_read_by_peer(count);
    call(&Handlers::on_data);
    begin_read();
  }

  void begin_read() {
    reading |= !closed && connected && !paused && thread != nullptr;
    notice();
  }

  void on_read_by_peer(std::size_t count) {
    unread -= count;
    if (!awaiting_room || std::exchange(room_noticed, true)) return;
    post([this] {
      awaiting_room = room_noticed = false;
      drain();
      if (output.empty()) call(&Handlers::on_writable);
    });
  }

  std::size_t send(std::string_view bytes) {
    if (closed || !connected || awaiting_room || bytes.empty()) return 0;
    if (broken) {
      awaiting_room = true;
      post([this] { fail(*broken); });
      return 0;
    }
    const std::size_t count = std::min(bytes.size(), window - std::min(window, unread));
    awaiting_room = count < bytes.size();
    if (count == 0) return 0;
    std::string sent(bytes.substr(0, count));
    network.sending(computer, remote, sent);
    unread += sent.size();
    transmit(Kind::kData, std::move(sent));
    return count;
  }

  void drain() { output.erase(0, send(output)); }

  void call(std::function<void()> Handlers::* which) {
    const std::shared_ptr<Handlers> kept = handlers;
    if (!closed && (*kept).*which) ((*kept).*which)();
  }

  void fail(Cause cause) {
    const std::shared_ptr<Handlers> kept = handlers;
    close();
    if (kept->on_close) kept->on_close({cause, cause == Cause::kRefused ? "Connection refused" : "End of file"});
  }

  void close() {
    if (std::exchange(closed, true)) return;
    if (thread != nullptr && thread->process.alive) handlers.reset();
    if (target != nullptr) transmit(Kind::kEnd);
  }

  VirtualNetwork& network;
  World& world;
  Computer& computer;
  Thread* thread;  // Null on its way to another.
  Computer* target = nullptr;
  net::Address local;
  net::Address remote;
  std::shared_ptr<Socket> peer;
  std::size_t window = network.window;

  std::deque<Segment> wire;              // On its way to the peer.
  std::optional<std::uint64_t> timeout;  // The one that is running.
  std::uint64_t last_timeout = 0;
  int timeouts = 0;        // In a row.
  std::size_t unread = 0;  // Sent, and not yet read by the peer.
  std::string inbox;
  bool peer_ended = false;
  std::optional<Cause> broken;
  bool vanished = false;  // Its computer lost power.

  std::shared_ptr<Handlers> handlers = std::make_shared<Handlers>();
  ByteBuffer input;
  std::string output;
  bool connected = false;
  bool closed = false;
  bool reading = false;
  bool paused = false;
  bool noticed = false;
  bool awaiting_room = false;
  bool room_noticed = false;
};

namespace {

class VirtualConnection final : public net::Connection {
 public:
  explicit VirtualConnection(std::shared_ptr<Socket> socket) : Connection(socket->input), socket_(std::move(socket)) {}
  ~VirtualConnection() override {
    if (!detached_) socket_->close();
  }

  void secure(std::shared_ptr<tls::Session>) override { socket_->world.fail("TLS is not simulated"); }
  const tls::Session* tls() const override { return nullptr; }

  void start(Handlers handlers) override {
    socket_->handlers = std::make_shared<Handlers>(std::move(handlers));
    socket_->paused = false;
    socket_->post([socket = socket_.get()] {
      if (!socket->input.empty()) socket->call(&Handlers::on_data);
      socket->begin_read();
    });
  }

  void pause_reading() override { socket_->paused = true; }

  void resume_reading() override {
    if (std::exchange(socket_->paused, false)) socket_->post([socket = socket_.get()] { socket->begin_read(); });
  }

  void write(std::string_view bytes) override {
    bytes.remove_prefix(try_write(bytes));
    if (!socket_->closed) socket_->output += bytes;
  }

  std::size_t queued() const override { return socket_->output.size(); }

  std::size_t undelivered() const override {
    std::size_t bytes = 0;
    for (const Socket::Segment& segment : socket_->wire) bytes += segment.bytes.size();
    return bytes;
  }

  std::size_t try_write(std::string_view bytes) override { return socket_->output.empty() ? socket_->send(bytes) : 0; }

  bool flush() override {
    const bool was_waiting = std::exchange(socket_->awaiting_room, false);
    socket_->drain();
    socket_->awaiting_room |= was_waiting;
    return !socket_->broken && !socket_->closed;
  }

  void end_output() override { socket_->transmit(Socket::Kind::kEnd); }
  bool is_connecting() const override { return !socket_->connected; }
  const net::Address& remote() const override { return socket_->remote; }
  const net::Address& local() const override { return socket_->local; }
  int descriptor() const override { return 0; }
  void set_keepalive(int) override {}

  Detached detach() override {
    detached_ = true;
    socket_->thread = nullptr;
    socket_->handlers = std::make_shared<Handlers>();
    socket_->reading = socket_->noticed = false;
    return [socket = socket_](net::Network& loop) -> std::unique_ptr<Connection> {
      socket->thread = &dynamic_cast<ThreadOwner&>(loop).thread();
      return std::make_unique<VirtualConnection>(socket);
    };
  }

 private:
  std::shared_ptr<Socket> socket_;
  bool detached_ = false;
};

void join(const std::shared_ptr<Socket>& one, const std::shared_ptr<Socket>& other) {
  one->peer = other;
  one->target = &other->computer;
  one->remote = other->local;
}

}  // namespace

class VirtualNetwork::Acceptor final : public net::Listener {
 public:
  Acceptor(VirtualNetwork& network, net::Address address, Thread& by, OnAccept handler)
      : thread(by), on_accept(std::move(handler)), network_(network), address_(std::move(address)) {
    Acceptor*& place = network_.acceptors_[address_];
    if (place != nullptr && &place->thread.process == &by.process) shared_from_ = place;
    place = this;
  }
  ~Acceptor() override {
    network_.acceptors_.erase(address_);
    if (shared_from_ != nullptr) network_.acceptors_[address_] = shared_from_;
  }

  const net::Address& address() const override { return address_; }

  Shared share() const override {
    return [this](net::Network& loop, OnAccept handler) { return loop.listen(address_, std::move(handler)); };
  }

  Thread& thread;
  OnAccept on_accept;

 private:
  VirtualNetwork& network_;
  net::Address address_;
  Acceptor* shared_from_ = nullptr;
};

std::shared_ptr<Socket> VirtualNetwork::new_socket(Computer& computer, Thread& thread, std::uint16_t port) {
  auto socket = std::make_shared<Socket>(*this, computer, thread);
  socket->local = {computer.name, port != 0 ? port : ++last_port_};
  std::erase_if(computer.sockets, [](const std::weak_ptr<Socket>& other) { return other.expired(); });
  computer.sockets.push_back(socket);
  return socket;
}

std::unique_ptr<net::Connection> VirtualNetwork::dial(Computer& from, Thread& thread, const net::Address& address,
                                                      Handlers handlers) {
  const std::shared_ptr<Socket> socket = new_socket(from, thread, 0);
  *socket->handlers = std::move(handlers);
  socket->remote = address;
  socket->target = computers_.at(address.host);
  socket->transmit(Socket::Kind::kOpen);
  return std::make_unique<VirtualConnection>(socket);
}

std::unique_ptr<net::Listener> VirtualNetwork::listen(Computer& computer, Thread& thread, std::uint16_t port,
                                                      net::Listener::OnAccept on_accept) {
  return std::make_unique<Acceptor>(*this, net::Address{computer.name, port}, thread, std::move(on_accept));
}

void VirtualNetwork::accept(const std::shared_ptr<Socket>& caller) {
  const auto found = acceptors_.find(caller->remote);
  if (found == acceptors_.end() || !found->second->thread.process.alive) {
    const Micros held_up = blocked_until(*caller->target, caller->computer) - world_.now();
    return caller->break_after(std::max(held_up, latency), Cause::kRefused);
  }
  Acceptor& acceptor = *found->second;
  const std::shared_ptr<Socket> callee = new_socket(*caller->target, acceptor.thread, caller->remote.port);
  join(caller, callee);
  join(callee, caller);
  callee->connected = true;
  callee->transmit(Socket::Kind::kAccepted);
  callee->post([on_accept = acceptor.on_accept, callee] { on_accept(std::make_unique<VirtualConnection>(callee)); });
}

VirtualNetwork::Pipe VirtualNetwork::open_pipe(Computer& computer, Thread& first, Thread& second) {
  const std::shared_ptr<Socket> one = new_socket(computer, first, 0);
  const std::shared_ptr<Socket> other = new_socket(computer, second, 0);
  join(one, other);
  join(other, one);
  one->connected = other->connected = true;
  return {std::make_unique<VirtualConnection>(one), std::make_unique<VirtualConnection>(other)};
}

void VirtualNetwork::close_sockets_of(Computer& computer) {
  for (const std::weak_ptr<Socket>& weak : std::exchange(computer.sockets, {})) {
    const std::shared_ptr<Socket> socket = weak.lock();
    if (!socket) continue;
    socket->vanished = !computer.powered;
    socket->close();
  }
}

void VirtualNetwork::reset_sockets_of(Computer& computer, double share, const Computer* spared) {
  for (const std::weak_ptr<Socket>& weak : computer.sockets) {
    const std::shared_ptr<Socket> socket = weak.lock();
    if (!socket || !socket->peer || socket->target == &computer || socket->target == spared || !world_.chance(share))
      continue;
    socket->break_after({}, Cause::kClosed);
    socket->peer->break_after(world_.up_to(latency), Cause::kClosed);
  }
}

void VirtualNetwork::cut(const Computer& from, const Computer& to, Micros duration) {
  if (&from != &to) cuts_[{&from, &to}] = std::max(blocked_until(from, to), world_.now() + duration);
}

Micros VirtualNetwork::delay_between(const Computer& from, const Computer& to) {
  return &from == &to ? Micros(1) : latency / 4 + world_.up_to(latency);
}

bool VirtualNetwork::loses_packet(const Computer& from, const Computer& to) {
  if (&from == &to) return false;
  const double odds = loss + from.loss + to.loss;
  return !to.powered || blocked_until(from, to) > world_.now() || (odds > 0 && world_.chance(odds));
}

Instant VirtualNetwork::blocked_until(const Computer& from, const Computer& to) const {
  const auto found = cuts_.find({&from, &to});
  return found == cuts_.end() ? Instant() : found->second;
}

}  // namespace redoubt::sim
