// The daemon's one link to the sentinels. It moves on to the next sentinel when this one closes, falls silent or has
// no majority, and hides a quick move: requests wait for it, and fail only once the quorum counts as lost.
// A silence of a tenth of a second is enough if another sentinel knows more, since a host may take a primary with it.
// It leaves a sentinel that has no vote for one that has, since spares and standbys call only on those.
// It follows one fleet for as long as it runs: that of the first topology that it gets.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "clusterd/fleet/scout.h"
#include "clusterd/fleet/topology_record.h"
#include "common/control/link.h"

namespace redoubt::clusterd {

class QuorumLink {
 public:
  struct Handlers {
    std::function<void(const topology::Topology&)> on_topology;  // Never older than one seen before.
    std::function<void(control::Message)> on_news;               // Observation, LiveEvent or KeyChanged.
    std::function<void()> on_standing;                           // lost() has changed.
    std::function<void(const net::Address&)> on_unreachable;
    std::function<void()> on_foreign_sentinels;  // foreign_sentinels() has changed.
  };
  using Request = std::variant<control::Propose, control::ReadKeys, control::WriteKey>;
  using OnAnswer = std::function<void(Result<control::Message>)>;

  QuorumLink(net::EventLoop& loop, std::vector<net::Address> sentinels, control::Credentials credentials,
             TopologyRecord& record, Handlers handlers);

  // Fills in the request's id. Never calls `done` before it returns.
  void ask(Request request, OnAnswer done);
  // Why there is no quorum, if there is none.
  const std::optional<std::string>& lost() const { return lost_; }
  // False at first, until a quorum is found or the search has had its time.
  bool settled() const { return settled_; }
  // The addresses at which a sentinel of another fleet answered when they were last dialled.
  const std::vector<net::Address>& foreign_sentinels() const { return foreign_sentinels_; }
  const control::Credentials& credentials() const { return credentials_; }

 private:
  struct Pending {
    Request request;
    OnAnswer done;
    std::optional<Instant> sent_at;
  };

  void dial();
  void greet();
  bool admit(const topology::FleetId& fleet);
  void note_stranger(bool is_stranger);
  void receive(control::Message message);
  void learn(const control::TopologyUpdate& update);
  void note_majority(bool has_majority);
  void answer(std::uint64_t id, Result<control::Message> outcome);
  void send_waiting();
  void fail_where(const std::function<bool(const Pending&)>& chosen, const Error& why);
  void note_trouble(std::string trouble);
  void drop(const std::string& why);
  void lose(const std::string& why);
  void tick();
  bool follows_voter() const;
  bool is_voter(const net::Address& address) const;
  void send_scout();
  void hear_scout(const control::Observation& report);

  net::EventLoop& loop_;
  std::vector<net::Address> sentinels_;
  control::Credentials credentials_;
  const control::Credentials fleetless_;  // With these a sentinel of any fleet answers, and says which is its own.
  std::vector<net::Address> foreign_sentinels_;
  Handlers handlers_;
  TopologyRecord& record_;

  std::unique_ptr<control::Link> link_;
  std::unique_ptr<Scout> scout_;
  bool pinged_ = false;  // And nothing has been heard since.
  std::size_t scouts_ = 0;
  std::size_t dials_ = 0;
  std::size_t fruitless_dials_ = 0;
  net::Address peer_;
  topology::Topology peer_topology_;
  Instant heard_at_{};
  Instant useful_at_{};
  std::string fault_;  // What the sentinel says is wrong with its store.
  bool peer_is_behind_ = false;
  bool has_majority_ = false;
  bool ready_ = false;
  bool settled_ = false;

  std::string trouble_;
  std::optional<std::string> lost_ = "no sentinel has answered yet";
  std::map<std::uint64_t, Pending> pending_;
  std::uint64_t last_id_ = 0;
  net::Timer redial_;
  net::Timer grace_;
  net::Timer ticker_;
};

}  // namespace redoubt::clusterd
