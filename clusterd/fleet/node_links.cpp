#include "clusterd/fleet/node_links.h"

#include "clusterd/fleet/fleet.h"
#include "common/control/link.h"
#include "common/resp/writer.h"

namespace redoubt::clusterd {

namespace {

constexpr Millis kSweepPeriod{250};
constexpr Millis kCommandTime{10'000};
constexpr Millis kProbeTime{3000};
// A node holds commands through a switchover, which takes up to 5 s by default.
constexpr Millis kHoldPatience{6000};
constexpr Millis kHoldPoll{20};
constexpr Millis kIdleTime{60'000};

std::optional<topology::Login> stock_login(const topology::Topology& topology, const net::Address& address) {
  for (const topology::Group& group : topology.groups) {
    if (group.stock && group.find(address) != nullptr) return group.stock;
  }
  return std::nullopt;
}

bool is_held(const Error& refusal) { return refusal.message.starts_with("TRYAGAIN "); }

// Or promoted, and yet to hear of it.
bool is_deposed(const Error& refusal) {
  return refusal.message.starts_with("MASTERDOWN ") || refusal.message == "ERR the node's role changed";
}

Result<resp::Value> checked(resp::Value value) {
  if (value.is_error()) return Error{std::move(value.text)};
  return value;
}

}  // namespace

class NodeLinks::Peer {
 public:
  Peer(net::EventLoop& loop, const Fleet& fleet, const tls::Context* stock_tls, net::Address address,
       std::optional<topology::Login> login = std::nullopt)
      : loop_(loop), fleet_(fleet), stock_tls_(stock_tls), address_(std::move(address)), login_(std::move(login)) {}

  void send(std::vector<std::string> arguments, OnReply done) {
    connect();
    commands_.emplace(++last_id_, Waiting<OnReply>{std::move(done), used_at_ + kCommandTime});
    if (link_) return link_->send(control::RunCommand{last_id_, std::move(arguments)});
    const std::vector<std::string_view> views(arguments.begin(), arguments.end());
    plain_->write(resp::encode_request(views));
  }

  void send_in(std::int64_t database, std::vector<std::string> arguments, OnReply done) {
    connect();
    if (link_) {
      arguments.insert(arguments.begin(), {"SELECT", std::to_string(database)});
      return send(std::move(arguments), std::move(done));
    }
    const auto refusal = std::make_shared<std::optional<Error>>();
    send({"SELECT", std::to_string(database)}, [refusal](const Result<resp::Value>& reply) {
      if (!reply) *refusal = reply.error();
    });
    send(std::move(arguments), [refusal, done = std::move(done)](Result<resp::Value> reply) {
      *refusal ? done(**refusal) : done(std::move(reply));
    });
    send({"SELECT", "0"}, [](const auto&) {});
  }

  void probe(OnStatus done) {
    connect();
    if (!link_) return loop_.post([done = std::move(done)] { done(error("it is a stock server")); });
    probes_.emplace(++last_id_, Waiting<OnStatus>{std::move(done), used_at_ + kProbeTime});
    link_->send(control::Ping{last_id_});
  }

  void expire(Instant now) {
    const auto overdue = [&](const auto& queue) { return !queue.empty() && queue.begin()->second.deadline < now; };
    if (overdue(commands_) || overdue(probes_)) fail("it does not answer");
  }

  bool idle(Instant now) const { return now - used_at_ > kIdleTime; }

 private:
  template <typename Callback>
  struct Waiting {
    Callback done;
    Instant deadline;
  };

  void connect() {
    used_at_ = loop_.now();
    if (link_) return;
    const std::optional<topology::Login> login = login_ ? login_ : stock_login(fleet_.topology(), address_);
    // A connection that logged in with an old password, or with none, would be refused for good.
    if (plain_ && (login == logged_in_with_ || !commands_.empty())) return;
    plain_.reset();
    logged_in_with_ = login;
    const auto on_close = [this](const net::Disconnect& why) { fail(why.message); };
    if (!login) {
      link_ = control::Link::dial(loop_, address_, fleet_.credentials(),
                                  {.on_open =
                                       [this] {
                                         if (link_->peer().program != control::Program::kNode)
                                           fail("it is not a storage node");
                                       },
                                   .on_message = [this](const control::Message& message) { receive(message); },
                                   .on_close = on_close});
      return;
    }
    plain_ = loop_.dial(address_, {.on_data = [this] { read_plain(); }, .on_close = on_close}, stock_tls_);
    login_refusal_.clear();
    if (login->password.empty()) return;
    std::vector<std::string> words{"AUTH", login->password};
    if (!login->user.empty()) words.insert(words.begin() + 1, login->user);
    send(std::move(words), [this](const Result<resp::Value>& reply) {
      if (!reply) login_refusal_ = reply.error().message;
    });
  }

  void receive(const control::Message& message) {
    if (const auto* status = std::get_if<control::NodeStatus>(&message)) {
      if (const auto waiting = probes_.extract(status->ping)) waiting.mapped().done(*status);
    } else if (const auto* reply = std::get_if<control::CommandReply>(&message)) {
      std::string_view bytes = reply->resp;
      Result<std::optional<resp::Value>> value = resp::take_value(bytes);
      if (!value || !*value) return fail("its reply is not RESP");
      if (const auto waiting = commands_.extract(reply->id)) waiting.mapped().done(checked(std::move(**value)));
    }
  }

  void read_plain() {
    while (!commands_.empty()) {
      Result<std::optional<resp::Value>> value = resp::take_value(plain_->input());
      if (!value) return fail("its reply is not RESP");
      if (!*value) return;
      // The next connection tries the login again, which the server may have learnt by then.
      if ((*value)->is_error() && (*value)->text.starts_with("NOAUTH") && !login_refusal_.empty()) {
        return fail("it refused the login: " + login_refusal_);
      }
      commands_.extract(commands_.begin()).mapped().done(checked(std::move(**value)));
    }
  }

  void fail(std::string reason) {
    const Error why{std::move(reason)};
    link_.reset();
    plain_.reset();
    const auto commands = std::exchange(commands_, {});
    const auto probes = std::exchange(probes_, {});
    for (const auto& [id, waiting] : commands) waiting.done(why);
    for (const auto& [id, waiting] : probes) waiting.done(why);
  }

  net::EventLoop& loop_;
  const Fleet& fleet_;
  const tls::Context* stock_tls_;
  net::Address address_;
  std::optional<topology::Login> login_;  // For an outside source.
  std::optional<topology::Login> logged_in_with_;
  std::string login_refusal_;
  std::unique_ptr<control::Link> link_;
  std::unique_ptr<net::Connection> plain_;
  std::map<std::uint64_t, Waiting<OnReply>> commands_;
  std::map<std::uint64_t, Waiting<OnStatus>> probes_;
  std::uint64_t last_id_ = 0;
  Instant used_at_{};
};

NodeLinks::NodeLinks(net::EventLoop& loop, const Fleet& fleet, const tls::Context* stock_tls)
    : loop_(loop), fleet_(fleet), stock_tls_(stock_tls), sweeper_(loop) {
  sweeper_.every(kSweepPeriod, [this] { sweep(); });
}

NodeLinks::~NodeLinks() = default;

void NodeLinks::send(const net::Address& address, std::vector<std::string> arguments, OnReply done,
                     std::int64_t database) {
  attempt({address, "", database, std::move(arguments), std::move(done), loop_.now() + kHoldPatience});
}

void NodeLinks::ask_primary(const topology::Group& group, std::vector<std::string> arguments, OnReply done) {
  attempt({group.primary_node().address, group.name, 0, std::move(arguments), std::move(done),
           loop_.now() + kHoldPatience});
}

void NodeLinks::attempt(Request request) {
  if (const topology::Group* group = fleet_.topology().groups.find(request.primary_of)) {
    request.address = group->primary_node().address;
  }
  OnReply on_reply = [this, request](Result<resp::Value> reply) {
    const bool is_passing =
        !reply && (is_held(reply.error()) || (!request.primary_of.empty() && is_deposed(reply.error())));
    if (!is_passing || loop_.now() > request.deadline) return request.done(std::move(reply));
    const auto timer = retries_.emplace(retries_.end(), loop_);
    timer->after(kHoldPoll, [this, timer, request] {
      attempt(request);
      retries_.erase(timer);
    });
  };
  Peer& node = peer(request.address);
  if (request.database != 0) return node.send_in(request.database, request.arguments, std::move(on_reply));
  node.send(request.arguments, std::move(on_reply));
}

void NodeLinks::send_outside(const net::Address& address, const topology::Login& login,
                             std::vector<std::string> arguments, OnReply done, std::int64_t database) {
  std::unique_ptr<Peer>& peer = sources_[{address, login.user, login.password}];
  if (!peer) peer = std::make_unique<Peer>(loop_, fleet_, stock_tls_, address, login);
  if (database != 0) return peer->send_in(database, std::move(arguments), std::move(done));
  peer->send(std::move(arguments), std::move(done));
}

void NodeLinks::probe(const net::Address& address, OnStatus done) { peer(address).probe(std::move(done)); }

NodeLinks::Peer& NodeLinks::peer(const net::Address& address) {
  std::unique_ptr<Peer>& peer = peers_[address];
  if (!peer) peer = std::make_unique<Peer>(loop_, fleet_, stock_tls_, address);
  return *peer;
}

void NodeLinks::sweep() {
  const Instant now = loop_.now();
  const auto sweep_all = [&](auto& peers) {
    for (const auto& [key, peer] : peers) peer->expire(now);
    std::erase_if(peers, [&](const auto& entry) { return entry.second->idle(now); });
  };
  sweep_all(peers_);
  sweep_all(sources_);
}

}  // namespace redoubt::clusterd
