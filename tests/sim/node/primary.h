// The real PrimaryTerm, inside a model of server/fleet/membership/primary_driver.cpp, the replica feeds and the
// cluster's router.
#pragma once

#include <deque>

#include "server/protocol/primary_term.h"
#include "tests/sim/node/moves.h"

namespace redoubt::sim {

class Primary final : server::PrimaryTerm::Stream {
 public:
  explicit Primary(NodeProcess& node);

  void on_view();
  void execute(Command command) { arrived_.push_back(std::move(command)); }
  void on_ack(Feed& feed, const Ack& ack);
  void on_lost(const Member& member) { term_.on_replica_lost(member, node_.now()); }
  void act();  // After each input.
  void when_replicated(std::function<void(Position)> done);

  const server::PrimaryTerm& term() const { return term_; }
  bool owns(std::size_t key) const;
  std::vector<MoveReport> move_reports() const;

 private:
  using Batch = server::PrimaryTerm::Batch;
  using Admission = server::PrimaryTerm::Admission;

  struct Held {
    Batch batch{};
    Command command;
    Value seen = 0;
    ReplOffset offset{};
  };
  struct Barrier {
    ReplOffset offset{};
    std::function<void(Position)> done;
  };

  ReplOffset end() override { return data_.end(); }
  ReplOffset write_marker() override { return data_.write_marker(); }

  NodeView view_for_term() const;
  void tick();
  void follow_moves();
  void settle_slots();
  void run_commands();
  bool try_to_run(Command& command);
  void release();
  void send_request();
  void answer(Feed& feed);
  void flush();

  NodeProcess& node_;
  DataSet& data_;
  server::PrimaryTerm term_;
  Timer ticker_;
  Instant last_ping_;
  std::vector<Command> arrived_;
  std::deque<Held> held_;
  Batch open_batch_{1};
  std::deque<Barrier> barriers_;
  std::uint64_t request_sent_ = 0;
  std::optional<ProposalRetry> petition_;
  std::unique_ptr<Outgoing> outgoing_;
  std::unique_ptr<Incoming> incoming_;
};

}  // namespace redoubt::sim
