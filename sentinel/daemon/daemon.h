// Drives a Sentinel with a machine's sockets, disk and clock, all on one event loop.
#pragma once

#include <map>
#include <set>

#include "common/base/function_ref.h"
#include "common/control/link.h"
#include "common/control/overflow_links.h"
#include "common/http/client.h"
#include "common/net/machine.h"
#include "common/resp/request_parser.h"
#include "common/tls/context.h"
#include "sentinel/clients/client_service.h"
#include "sentinel/daemon/configuration.h"
#include "sentinel/daemon/journal.h"
#include "sentinel/daemon/key_file.h"
#include "sentinel/daemon/scripts.h"
#include "sentinel/store/password_keeper.h"

namespace redoubt::sentinel {

class Daemon {
 public:
  // Listens and starts to work. Throws StartupError. `stop` is to end the process with this exit code.
  Daemon(const net::Machine& machine, Configuration configuration, std::function<void(int)> stop);

  const Sentinel& sentinel() const { return sentinel_; }
  void accept(std::unique_ptr<net::Connection> connection);

 private:
  // Whichever one serves the link.
  struct Wire {
    std::unique_ptr<control::Link> link;
    std::unique_ptr<net::Connection> stock;
    std::unique_ptr<http::Fetch> fetch;
  };
  struct Client {
    std::unique_ptr<net::Connection> connection;
    std::shared_ptr<Session> session;
    resp::RequestParser parser;
    Instant last_active;
    bool woken = false;
  };

  void step(FunctionRef<void()> input);
  void time_backlog();
  void deliver(LinkId link, const Arrival& arrival);
  void lose(LinkId link, const net::Disconnect& why);
  void perform(const Dial& dial);
  void perform(const Post& post);
  void perform(const Close& close) { wires_.erase(close.link); }
  void perform(const Send& send);
  void perform(const Persist& persist) { journal_.append(persist); }
  void perform(const PersistKeys& batch) { key_file_.append(batch); }
  void perform(const Publish& event);
  void perform(const RunScript& script) { scripts_.run(script.arguments); }
  void perform(const Log& entry);
  void perform(const Stop& stop);
  control::Credentials credentials() const;
  void complain(const net::Address& address, const net::Disconnect& why);
  control::Link::Handlers link_handlers(LinkId link, bool dialled);
  void read_replies(LinkId link);

  // In client_connections.cpp.
  void listen();
  void listen(std::int64_t port, const tls::Context* tls);
  Status accept_link(std::unique_ptr<net::Connection>& connection, control::Greeting greeting);
  void wake(std::uint64_t id);
  void serve(std::uint64_t id);
  std::optional<control::Greeting> run_requests(Client& client);
  void drop_idle_clients();
  void drop(std::uint64_t id);

  Configuration configuration_;
  net::EventLoop& loop_;
  std::function<void(int)> stop_;
  control::FleetSecret secret_;
  std::unique_ptr<tls::Context> tls_;  // Null unless some link uses it, like the next.
  std::unique_ptr<tls::Context> etcd_tls_;
  std::set<std::string> complaints_;
  Journal journal_;
  KeyFile key_file_;
  ScriptRunner scripts_;
  Io io_;
  Sentinel sentinel_;
  ClientService client_service_;
  PasswordKeeper passwords_{io_, sentinel_.store(), *configuration_.options.keyring};
  net::Timer timer_;
  net::Timer disk_timer_{loop_};
  net::Timer idle_timer_{loop_};
  net::Timer backlog_timer_{loop_};
  Instant backlog_timer_due_ = loop_.now();
  control::OverflowLinks overflow_;
  std::optional<Instant> timer_due_;
  bool ring_posted_ = false;
  std::vector<std::unique_ptr<net::Listener>> listeners_;
  std::unordered_map<LinkId, Wire> wires_;
  std::map<std::uint64_t, Client> clients_;
  std::map<const void*, std::string> encoded_;  // The messages of this step that go to several links.
};

}  // namespace redoubt::sentinel
