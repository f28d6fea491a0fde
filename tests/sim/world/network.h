// Machines, and TCP between them. Bytes arrive whole and in order, late or never: a partition or a lost packet delays
// them, and a reset or a power cut ends the connection.
// - A lost packet is repeated within a round trip once a later one gets through, and otherwise after 200 ms.
// - That wait doubles each time, and nothing new is sent meanwhile. For an attempt to connect it begins at a second.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/base/signal.h"
#include "common/net/connection.h"
#include "tests/sim/world/clock.h"
#include "tests/sim/world/disk.h"

namespace redoubt::sim {

struct Socket;

// What outlasts a process.
struct Computer {
  Computer(World& world, std::string host) : name(std::move(host)), disk(world), clock(world) {}

  const std::string name;
  VirtualDisk disk;
  VirtualClock clock;
  bool powered = true;
  double loss = 0;           // Of the packets to and from it.
  Micros longest_fork{500};  // The whole process stands still meanwhile.
  std::vector<std::weak_ptr<Socket>> sockets;
};

class VirtualNetwork {
 public:
  struct Pipe {
    std::unique_ptr<net::Connection> first;
    std::unique_ptr<net::Connection> second;
  };

  explicit VirtualNetwork(World& world) : world_(world) {}

  void add(Computer& computer) { computers_[computer.name] = &computer; }
  std::unique_ptr<net::Connection> dial(Computer& from, Thread& thread, const net::Address& address,
                                        net::Connection::Handlers handlers);
  std::unique_ptr<net::Listener> listen(Computer& computer, Thread& thread, std::uint16_t port,
                                        net::Listener::OnAccept on_accept);
  Pipe open_pipe(Computer& computer, Thread& first, Thread& second);

  // The computer's process has ended. With the power off, nobody is told.
  void close_sockets_of(Computer& computer);
  void reset_sockets_of(Computer& computer, double share, const Computer* spared = nullptr);
  void cut(const Computer& from, const Computer& to, Micros duration);

  Micros latency{200};
  std::size_t window = 64 * 1024;  // How much a socket takes before its peer has read any.
  double loss = 0;                 // Of the packets between any two computers.
  // Sees whatever is sent from a computer to an address, and may change it.
  Signal<const Computer&, const net::Address&, std::string&> sending;

 private:
  friend struct Socket;
  class Acceptor;

  std::shared_ptr<Socket> new_socket(Computer& computer, Thread& thread, std::uint16_t port);
  void accept(const std::shared_ptr<Socket>& caller);
  Micros delay_between(const Computer& from, const Computer& to);
  bool loses_packet(const Computer& from, const Computer& to);
  Instant blocked_until(const Computer& from, const Computer& to) const;

  World& world_;
  std::map<std::string, Computer*> computers_;
  std::map<net::Address, Acceptor*> acceptors_;
  std::map<std::pair<const Computer*, const Computer*>, Instant> cuts_;
  std::uint16_t last_port_ = 0;
};

// The thread of a virtual event loop, for a connection that moves to it.
class ThreadOwner {
 public:
  virtual ~ThreadOwner() = default;
  virtual Thread& thread() const = 0;
};

}  // namespace redoubt::sim
