// Whoever sends commands: a connection, or a script or stream inside the node.
// Subsystems keep their own state about a client, and drop it on Clients::closed and Clients::reset.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/base/time.h"
#include "common/net/address.h"
#include "server/engine/client_link.h"
#include "server/engine/transaction.h"

namespace redoubt::server {

class Clients;
class ProxyHooks;
struct User;

enum class ClientId : std::uint64_t {};

enum class Origin : std::uint8_t {
  kUser,
  kScript,  // Its commands nest inside the caller's.
  kStream,  // A primary, the AOF or a slot move: passes no gates, and sees expired keys as live.
};

// A client waits for something other than its next request.
struct Suspension {
  std::optional<Millis> timeout;
  // Writes the reply if the time runs out. CLIENT UNBLOCK works only if this is set.
  std::function<void(resp::Writer&)> on_timeout;
  // The wait is over, however it ended, a closed connection included: forget the client.
  std::function<void()> on_end;
};

class Client {
 public:
  enum class Kind : std::uint8_t { kNormal, kReplica, kPrimary };  // For CLIENT LIST and CLIENT KILL.
  enum class Replies : std::uint8_t { kOn, kOff, kSkipNext, kSkipThis };

  // A client with no connection. Read its replies from output(), and clear that yourself.
  // Clients::enlist() makes it visible to CLIENT LIST and CLIENT KILL.
  Client(Clients& clients, Origin origin);
  ~Client();

  resp::Writer& reply() { return writer_; }
  resp::Protocol protocol() const { return writer_.protocol(); }
  ByteBuffer& output() { return output_; }
  std::size_t output_size() const { return output_.size() + deferred_pushes_.size(); }
  // Sends a message that is not the reply to a running command. Held like a reply to a data command.
  void push(FunctionRef<void(resp::Writer&)> write);

  bool connected() const { return link_ != nullptr && !closed_; }
  ClientLink* link() const { return link_.get(); }
  bool is_proxied() const { return proxy != nullptr; }
  bool closed() const { return closed_; }
  // Unsent output is dropped. The object lasts until the loop's next turn, so this is safe anywhere.
  void close();
  // The same, through no fault of the client's. Its proxy, if it has one, carries on for it on another link.
  void interrupt();
  void close_after_reply();
  // After the running command and its output, the connection goes to `receiver` with its unread input, and this
  // client closes. Only if connected() and not in_exec.
  void hand_over(ClientLink::Receiver receiver);

  // Called by a handler in place of replying, if Call::may_block(). Later requests wait too.
  void suspend(Suspension suspension);
  bool suspended() const { return suspension_ != nullptr; }
  // Ends the wait. `write_reply` is held like a reply to a data command.
  void resume(FunctionRef<void(resp::Writer&)> write_reply);
  void resume();              // The reply has been written already.
  bool may_time_out() const;  // It is suspended, with an on_timeout.
  void time_out();

  // For the dispatcher: the reply that began at `mark` is whole.
  struct Ending {
    bool reveals_data = false;
    bool is_write = false;
    bool had_effects = false;
  };
  void command_ended(resp::Writer::Mark mark, Ending ending);

  const ClientId id;
  ClientId shown_id = id;  // For CLIENT commands. A proxy gives its client the same one on every node.
  std::unique_ptr<ProxyHooks> proxy;
  Origin origin;
  Kind kind = Kind::kNormal;
  int db = 0;
  std::shared_ptr<const User> user;  // Null means every permission.
  bool authenticated = true;
  std::unique_ptr<Transaction> transaction;
  const Command* last_command = nullptr;
  int running = 0;  // How many of its commands are on the stack.
  std::size_t subscriptions = 0;
  Replies replies = Replies::kOn;
  bool interrupted = false;
  bool in_exec = false;
  bool blocked_on_keys = false;
  bool monitoring = false;
  bool tracking = false;
  bool no_touch = false;
  bool no_evict = false;
  bool reads_from_replica = false;  // READONLY.
  bool counted = true;              // Its commands are load, which INFO reports.
  bool ignores_oom = false;         // A script that has begun to write, or that declared allow-oom.
  bool restores = false;            // A backup, which may be of a group that had just passed its maxmemory.

  std::string name;
  std::string library_name;
  std::string library_version;
  net::Address remote;
  net::Address local;
  Instant created;
  Instant last_active;
  std::uint64_t commands_run = 0;

 private:
  friend class Clients;
  struct Waiting;

  void end_suspension();

  Clients& clients_;
  ByteBuffer output_;
  resp::Writer writer_{output_};
  ByteBuffer deferred_pushes_;  // Those that came during the client's own command, to follow its reply.
  std::unique_ptr<ClientLink> link_;
  std::unique_ptr<Waiting> suspension_;
  bool closed_ = false;
};

}  // namespace redoubt::server
