// Links that behave as TCP's do: in order until they break, and stalled by a partition until it heals.
// Messages that the protocols call harmless to lose, repeat or reorder are treated worse than that.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <variant>

#include "sentinel/io/io.h"
#include "tests/sim/world/world.h"

namespace redoubt::sim {

using namespace topology;
using Values = std::array<Value, kKeys>;

struct Psync {
  std::string stream;
  ReplOffset offset{};
  Epoch epoch{};
};
struct Continue {
  std::string stream;
  ReplOffset epoch_began_at{};
};
struct CopyBegins {};
struct FullCopy {
  std::string stream;
  ReplOffset offset{};
  Values values{};
};
struct StreamBytes {
  std::string bytes;
};
struct Ack {
  Epoch epoch{};
  ReplOffset offset{};
};

struct MoveOffer {
  MoveId id{};
};
struct MoveReady {
  bool keeps_files = false;
};
struct MovedKey {
  std::size_t key = 0;
  Value value = 0;
};
struct MoveProgress {
  std::uint64_t bytes = 0;
};
struct MoveSave {};  // The question, and its answer.
struct MoveEnd {};
struct MoveEndConfirmed {
  Position position;
};

// Who answered a dial.
using Answered = std::shared_ptr<const control::Identity>;
using Closed = net::Disconnect::Cause;
using Packet =
    std::variant<Answered, Closed, sentinel::ControlPtr, sentinel::PeerPtr, Psync, Continue, CopyBegins, FullCopy,
                 StreamBytes, Ack, MoveOffer, MoveReady, MovedKey, MoveProgress, MoveSave, MoveEnd, MoveEndConfirmed>;
using Receiver = std::function<void(const Packet&)>;

class Network;
struct LinkEnd;

// One end of a link, which its destruction closes. That may happen inside its receiver.
class Socket {
 public:
  Socket() = default;
  Socket(Network& network, std::shared_ptr<LinkEnd> end) : network_(&network), end_(std::move(end)) {}
  Socket(Socket&&) noexcept = default;
  Socket& operator=(Socket&& other) noexcept;
  ~Socket() { close(); }

  void listen(Receiver receiver);
  void send(Packet packet);
  void close();
  explicit operator bool() const { return end_ != nullptr; }

 private:
  Network* network_ = nullptr;
  std::shared_ptr<LinkEnd> end_;
};

class Network {
 public:
  struct Weather {
    double loss = 0;  // For each packet, as are the next two.
    double duplication = 0;
    double delay = 0;
  };

  explicit Network(World& world) : world_(world) {}

  void attach(Host& host);
  Socket dial(Host& from, const net::Address& to, Purpose purpose, Receiver receiver);
  void cut(const Host& from, const Host& to, Micros duration);  // In that direction only.
  void break_links_of(const Host& host);
  const std::vector<Host*>& hosts() const { return hosts_; }

  Weather weather;

 private:
  friend class Socket;
  using End = std::shared_ptr<LinkEnd>;

  Micros transit(const Host& from, const Host& to);
  void send(const End& from, Packet packet);
  void send_in_order(const Host& from, const End& to, Packet packet);
  void deliver(const End& to, Micros delay, Packet packet);
  void sever(const End& end);

  World& world_;
  std::vector<Host*> hosts_;
  std::vector<std::vector<Instant>> cut_until_;
  std::vector<std::weak_ptr<LinkEnd>> ends_;
};

}  // namespace redoubt::sim
