// A managed node: the real decisions, inside a model of server/fleet/membership.cpp and heartbeat.cpp.
#pragma once

#include <list>

#include "server/protocol/role.h"
#include "tests/sim/node/data_set.h"
#include "tests/sim/world/surroundings.h"

namespace redoubt::sim {

class NodeProcess;
class Primary;
class Replica;

struct NodeHost final : Host {
  explicit NodeHost(Surroundings& surroundings) : around(surroundings) {}

  std::unique_ptr<Process> boot() override;
  void wipe_disk() override;
  NodeProcess& node() const;  // Only while its process runs.

  Surroundings& around;
  NodeId id;
  FleetId fleet;
  Image image;
  std::vector<RunId> proof;  // As in server/durability/persistence/proof.h.
  std::vector<RunId> runs;   // All so far, which sabotage claims to prove.
};

struct Command {
  std::size_t key = 0;
  std::optional<Value> written;
  // Given nothing if the command was refused without running. Never called if the client is closed.
  std::function<void(std::optional<Value> seen)> reply;
};

// A replica's link, from when it is accepted. It may have to wait for this node to learn that it is the primary.
struct Feed {
  enum class State { kWaiting, kCopying, kLoading, kOnline };

  Member member;
  Socket socket;
  std::optional<Psync> request;
  State state = State::kWaiting;
  ReplOffset sent{};
  std::unique_ptr<Timer> copy;
};

struct Offer {
  Member source;
  Socket socket;
  std::optional<MoveId> id;
};

class NodeProcess final : public Process {
 public:
  explicit NodeProcess(NodeHost& on);
  ~NodeProcess() override;

  control::Identity identity() const override;
  void accept(Socket socket, Purpose purpose, const control::Identity& peer) override;
  void after_input() override;

  void execute(Command command);
  // Asks one sentinel. `done` is told whether any answered.
  void propose(Change change, Micros patience, std::function<void(bool answered)> done);
  void save();
  void install(const Image& copy);
  control::NodeStatus status() const;
  Instant now() const { return world.clock_of(host); }
  const Group& group() const { return *view->group; }
  const Primary* primary() const { return primary_.get(); }

  NodeHost& host;
  World& world;
  Oracle& oracle;
  const Member self;
  DataSet data;
  std::optional<NodeView> view;
  std::list<Feed> feeds;
  std::list<Offer> offers;
  std::map<SentinelId, Instant> sentinels_heard;
  bool has_followed = false;

 private:
  struct ControlLink {
    SentinelId sentinel;
    Socket socket;
  };
  struct Proposal {
    std::function<void(bool)> done;
    std::uint64_t link = 0;
    std::size_t next_rank = 0;
  };

  void accept_replica(Socket socket, const Member& member);
  void accept_source(Socket socket, const Member& member);
  void drop(std::list<Feed>::iterator feed);
  void on_control(std::uint64_t link, const Packet& packet);
  void finish(std::uint64_t proposal, bool answered);
  void apply(const NodeView& next);
  void take_role(server::Role role);
  void save_periodically();

  server::Role role_;
  Persistence persistence_;  // Of this run.
  std::vector<RunId> inherited_;
  std::unique_ptr<Primary> primary_;
  std::unique_ptr<Replica> replica_;
  std::unique_ptr<Replica> disloyal_;  // Under sabotage, the link to a deposed primary.
  control::NodeStatus published_;
  std::uint64_t last_id_ = 0;
  std::map<std::uint64_t, ControlLink> links_;
  std::map<SentinelId, std::uint64_t> last_link_of_;
  std::map<std::uint64_t, Proposal> proposals_;
  std::size_t rank_ = 0;
};

// Asks for a change again and again, until it is destroyed.
class ProposalRetry {
 public:
  ProposalRetry(NodeProcess& node, Change change);

 private:
  void ask();

  NodeProcess& node_;
  Change change_;
  std::shared_ptr<Timer> retry_;
};

}  // namespace redoubt::sim
