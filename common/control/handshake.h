// Opens a link between two of Redoubt's programs, on the acceptor's ordinary RESP port:
//
//   dialler:  REDOUBT LINK <protocol> <purpose> <program> <fleet> <id> <run> <nonce>
//   acceptor: [<protocol>, <purpose>, <program>, <fleet>, <id>, <run>, <nonce>]
//   dialler:  [<proof>...]
//   acceptor: [<proof>]
//
// A proof is an HMAC of the prover's side and both greetings, keyed by the fleet secret, which is never sent.
// The dialler proves first, so a stranger learns nothing to guess the secret from. It proves each secret that it holds,
// and the acceptor answers with one that they share. With no secret there are no links.
// Fleet ids must agree unless one side has none yet. The caller checks the peer's id and run.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/net/connection.h"
#include "common/net/event_loop.h"
#include "common/topology/ids.h"

namespace redoubt::control {

constexpr int kProtocolVersion = 1;
constexpr std::string_view kControlPurpose = "control";  // A Link. Other purposes bring their own protocols.

enum class Program { kNode, kSentinel, kClusterd };

struct Identity {
  Program program = Program::kNode;
  topology::FleetId fleet;
  std::string id;  // A NodeId's or a SentinelId's text.
  topology::RunId run;

  topology::Member member() const { return {{id}, run}; }
};

class FleetSecret;

// The pointers are to what lasts as long as the program.
struct Credentials {
  const FleetSecret* secret = nullptr;
  Identity self;
  const tls::Context* tls = nullptr;  // For dialling; null in a fleet whose links are plain.
};

// What one side says of itself; unproved until the handshake ends.
struct Greeting {
  std::string purpose;
  Identity identity;
  std::string nonce;
};

// `request` is the whole of a REDOUBT LINK request. The error is a RESP error's text.
Result<Greeting> parse_link_request(std::span<const std::string_view> request);

// Destroying it abandons the handshake; that is safe from inside `done`, which is never called from dial() or accept().
class Handshake {
 public:
  struct Opened {
    std::unique_ptr<net::Connection> connection;  // Call start() on it next, or detach() it.
    Identity peer;
    std::string purpose;
  };
  using Done = std::function<void(Result<Opened, net::Disconnect>)>;

  static constexpr Seconds kTimeout{5};

  static std::unique_ptr<Handshake> dial(net::EventLoop& loop, const net::Address& address, std::string_view purpose,
                                         Credentials credentials, Done done);
  // The request has been consumed from the connection's input, and not answered.
  static std::unique_ptr<Handshake> accept(net::EventLoop& loop, std::unique_ptr<net::Connection> connection,
                                           Greeting request, Credentials credentials, Done done);
  ~Handshake();

 private:
  struct State;
  explicit Handshake(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace redoubt::control
