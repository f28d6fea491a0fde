// The links to other sentinels, and what each of them last said. Either side of a pair may have dialled.
#pragma once

#include <list>
#include <map>
#include <set>

#include "common/control/adaptive_timeout.h"
#include "sentinel/io/io.h"

namespace redoubt::sentinel {

class Peers {
 public:
  // Short, since a wrong guess only has two sentinels propose the same change.
  static constexpr Millis kLeastPatience{8};

  struct Peer {
    RunId run;
    Instant heard;
    std::string remote_host;  // Of its latest link.
    std::optional<Hello> hello;
    Suspects suspects;
    bool live = false;                // Has said hello, and is not silent.
    std::optional<Instant> returned;  // When it last came back from a silence.
    bool quiet = false;               // It has left a check unanswered, so nobody waits for it to act.
    bool is_checked = false;
    std::optional<control::Wait> asked;
    control::AdaptiveTimeout delays{{.floor = kLeastPatience}};
  };
  // Another process with this sentinel's id.
  struct Twin {
    net::Address address;
    Instant found;
  };
  struct Handlers {
    std::function<Hello()> hello;
    std::function<void(const SentinelId&, const PeerMessage&)> on_message;
    std::function<void()> on_change;  // In who is connected, live or able.
    std::function<void(const SentinelId&, bool live)> on_liveness;
    std::function<void(const std::string& group)> on_suspects;  // Someone's suspicions of that group changed.
  };

  static constexpr Millis kHeartbeat{100};
  static constexpr Millis kSilence{1000};

  Peers(Io& io, SentinelId self, RunId run, Handlers handlers);

  void keep_dialling(const std::set<net::Address>& addresses);
  void accept(LinkId link, const control::Identity& identity, const std::string& remote_host = {});
  void send(const SentinelId& to, PeerMessage message);
  void broadcast(PeerMessage message);
  void say_hello() { broadcast(handlers_.hello()); }
  // Finds out within a few round trips which peers are still there.
  void check();
  void share(Table<Suspect> suspects);

  const SentinelId& self() const { return self_; }
  const Peer* find(const SentinelId& id) const;
  bool is_live(const SentinelId& id) const;   // This sentinel always is.
  std::vector<SentinelId> live() const;       // The others.
  int format_of(const SentinelId& id) const;  // The newest that it says it knows; the first unless it is live.
  const std::optional<Twin>& twin() const { return twin_; }
  // Who answers at a dialled address now, if anyone. It may be this sentinel.
  std::optional<SentinelId> answering_at(const net::Address& address) const;

 private:
  struct Wire {
    explicit Wire(Peers& owner);
    Channel channel;
    std::optional<net::Address> dialled;
    SentinelId id;  // Empty unless open.
    Instant heard;
    std::string failure;  // The last one logged.
  };

  void tick();
  void ask(const SentinelId& id, Peer& peer);
  void judge_checks();
  void receive(Wire& wire, const Arrival& arrival);
  void meet_twin(Wire& wire);
  bool is_copy(const control::Identity& identity);
  void open(Wire& wire, const control::Identity& identity, const std::string& remote_host);
  void hear(Wire& wire, const PeerMessage& message);
  void drop(Wire& wire);
  void set_live(const SentinelId& id, Peer& peer, bool live);
  void hear_suspects(const SentinelId& id, Peer& peer, const Suspects& heard);
  void take_suspects(Peer& peer, Suspects suspects);
  void send(const SentinelId& to, const PeerPtr& message);

  Io& io_;
  SentinelId self_;
  RunId run_;
  Handlers handlers_;
  std::list<Wire> wires_;
  std::map<SentinelId, Peer> peers_;
  std::set<net::Address> own_addresses_;
  std::optional<Twin> twin_;
  struct Refusal {
    RunId run;
    Instant first;
    bool logged = false;
  } refused_;
  Suspects suspects_;
  std::set<SentinelId> silenced_;  // Those that went silent, and did not close their links.
  unsigned ticks_ = 0;
  Alarm ticker_;
  Alarm checker_{io_, [this] { judge_checks(); }};
};

}  // namespace redoubt::sentinel
