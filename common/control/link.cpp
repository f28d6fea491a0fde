#include "common/control/link.h"

namespace redoubt::control {

struct Link::State : std::enable_shared_from_this<State> {
  State(net::EventLoop& loop, Handlers given) : handlers(std::move(given)), overflow(loop) {}

  Handshake::Done on_handshake() {
    return [this](Result<Handshake::Opened, net::Disconnect> opened) {
      const std::shared_ptr<State> kept = shared_from_this();
      if (!opened) return fail(opened.error());
      handshake.reset();
      peer = std::move(opened->peer);
      connection = std::move(opened->connection);
      connection->start(
          {.on_data = [this] { on_data(); }, .on_close = [this](const net::Disconnect& why) { fail(why); }});
      connection->write(std::exchange(early, {}));
      if (handlers.on_open) handlers.on_open();
    };
  }

  void on_data() {
    const std::shared_ptr<State> kept = shared_from_this();
    while (connection) {
      const std::string_view input = connection->input().view();
      const std::size_t end = input.find('\n', scanned);
      if (end == std::string_view::npos) {
        scanned = input.size();
        if (scanned > kQueueLimit) fail({net::Disconnect::Cause::kFailed, "a message is too long"});
        return;
      }
      scanned = 0;
      connection->input().consume(end + 1);
      const Status delivered = deliver(input.substr(0, end));
      if (!delivered) return fail({net::Disconnect::Cause::kFailed, delivered.error().message});
    }
  }

  Status deliver(std::string_view line) const {
    if (handlers.on_line) return handlers.on_line(line);
    Message message = TRY(decode(line));
    if (handlers.on_message) handlers.on_message(std::move(message));
    return {};
  }

  void fail(const net::Disconnect& why) {
    if (closed) return;
    const std::shared_ptr<State> kept = shared_from_this();
    close();
    if (handlers.on_close) handlers.on_close(why);
  }

  void close() {
    closed = true;
    overflow.cancel();
    handshake.reset();
    connection.reset();
  }

  Handlers handlers;
  net::Timer overflow;
  std::unique_ptr<Handshake> handshake;
  std::unique_ptr<net::Connection> connection;
  Identity peer;
  std::string early;        // Sent before the handshake ended.
  std::size_t scanned = 0;  // Input known to hold no line feed.
  bool closed = false;
};

Link::Link(std::shared_ptr<State> state) : state_(std::move(state)) {}
Link::~Link() { state_->close(); }

std::unique_ptr<Link> Link::dial(net::EventLoop& loop, const net::Address& address, Credentials credentials,
                                 Handlers handlers) {
  const auto state = std::make_shared<State>(loop, std::move(handlers));
  state->handshake = Handshake::dial(loop, address, kControlPurpose, std::move(credentials), state->on_handshake());
  return std::unique_ptr<Link>(new Link(state));
}

std::unique_ptr<Link> Link::accept(net::EventLoop& loop, std::unique_ptr<net::Connection> connection, Greeting request,
                                   Credentials credentials, Handlers handlers) {
  const auto state = std::make_shared<State>(loop, std::move(handlers));
  state->handshake =
      Handshake::accept(loop, std::move(connection), std::move(request), std::move(credentials), state->on_handshake());
  return std::unique_ptr<Link>(new Link(state));
}

void Link::send_line(std::string line) {
  if (state_->closed || state_->overflow.pending()) return;
  line += '\n';
  if (!state_->connection) {
    state_->early += line;
  } else if (state_->connection->queued() <= kQueueLimit) {
    state_->connection->write(line);
  } else {
    state_->overflow.after(Micros(0), [state = state_.get()] {
      state->fail({net::Disconnect::Cause::kFailed, "the peer has stopped reading"});
    });
  }
}

bool Link::is_open() const { return state_->connection != nullptr; }
const Identity& Link::peer() const { return state_->peer; }
const net::Address& Link::remote() const { return state_->connection->remote(); }

}  // namespace redoubt::control
