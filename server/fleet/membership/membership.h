// Makes the node a member of a fleet: keeps its identity, accepts the fleet's links, and takes the role that the newest
// view gives it. A node with no fleet secret is left alone.
#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>

#include "server/engine/disclosure.h"
#include "server/engine/gate.h"
#include "server/engine/output_hold.h"
#include "server/engine/server.h"
#include "server/fleet/membership/fleet.h"
#include "server/fleet/membership/heartbeat.h"
#include "server/fleet/membership/node_identity.h"

namespace redoubt::server {

class InfoWriter;
class Leadership;
class Persistence;
class Replication;
struct ReplicaFeed;

class Membership final : public Module, public Fleet {
 public:
  explicit Membership(Server& server);
  ~Membership() override;
  void start() override;

  const topology::Member& self() const override { return self_; }
  const topology::NodeView* view() const override { return view_ ? &*view_ : nullptr; }
  const Role& role() const override { return role_; }
  void on_view(std::function<void(const topology::NodeView&)> observer) override {
    viewed_.connect(std::move(observer));
  }
  void propose(topology::Change change, Proposed done) override;
  void report_moves(std::vector<topology::MoveReport> moves) override;
  control::Credentials credentials() const override;
  void accept_links(std::string purpose, std::function<void(control::Handshake::Opened)> handler) override;
  void when_replicated(std::function<void(topology::Position)> done) override;
  bool is_switching_over() const override;

  // A view that has arrived, and waits for the node to load its data.
  const topology::NodeView* pending_view() const { return newest_ ? &*newest_ : nullptr; }
  // The topology has lost the history that the data is from. A copy that replaces it then sets it aside first.
  void disown_data();
  // For REDOUBT LINK.
  Status open_link(Client& client, control::Greeting greeting);

 private:
  // Data commands only. A role is checked early, so that a node without one redirects nobody; a primary's promises
  // late, so that only what would run is made to wait.
  struct DataGate final : Gate {
    Verdict admit(const Request& request) override {
      return tells_of_data(request) ? decide(request) : Verdict::admit();
    }
    std::function<Verdict(const Request&)> decide;
  };
  struct HeldReply {
    Ticket ticket;
    std::string resp;
    Heartbeat::Reply send;
  };

  Status check_link(const control::Greeting& greeting) const;
  void serve_link(std::unique_ptr<net::Connection> connection, const control::Greeting& greeting);
  void watch_replication();
  void receive(topology::NodeView view);
  void apply_newest();
  Status remember(const topology::NodeView& view);
  void take_role(Role role);
  void follow_source(const std::optional<topology::OutsideSource>& source);
  void protect_last_copy(const std::string& offered_stream, std::function<void(Status)> done);
  void claim_data();
  void note_origin();
  topology::Position position() const;
  void on_link_changed();
  bool permit(ReplicaFeed& feed, bool needs_copy);
  void on_acknowledged(const ReplicaFeed& feed, Argv confirmation);
  void run_command(const net::Address& from, const std::vector<std::string>& arguments, const Heartbeat::Reply& send);
  void publish();
  void write_info(InfoWriter& info) const;

  Server& server_;
  Replication& replication_;
  Persistence& persistence_;
  bool managed_by_setting_ = false;
  std::int64_t stuck_timeout_ms_ = 60'000;
  std::string secret_file_;
  std::unique_ptr<control::FleetSecret> secret_;  // Null if none is set.
  NodeIdentity identity_;
  topology::Member self_;
  topology::GroupId home_;
  topology::GroupId origin_;  // The group that the files have been told to name.

  std::optional<topology::NodeView> newest_;  // Waits for the disk to be read, or for a script to end.
  std::optional<topology::NodeView> view_;
  Role role_;
  std::optional<topology::OutsideSource> source_;
  // A former primary may hold writes that were never acknowledged, and a newcomer another group's data.
  bool data_is_servable_ = false;
  bool has_followed_ = false;
  topology::Epoch whole_in_{};  // The last in which this run followed with a whole copy.
  Signal<const topology::NodeView&> viewed_;
  std::vector<topology::MoveReport> moves_;

  DataGate role_gate_;
  DataGate term_gate_;
  std::map<std::string, std::function<void(control::Handshake::Opened)>> link_handlers_;
  std::list<std::unique_ptr<control::Handshake>> handshakes_;
  std::deque<HeldReply> held_replies_;
  std::unique_ptr<Heartbeat> heartbeat_;
  std::unique_ptr<Leadership> leadership_;
};

}  // namespace redoubt::server
