// Asks nodes for the newest views that they have had, and then the nodes that those views name, for a forced recovery.
#pragma once

#include <functional>
#include <map>

#include "sentinel/core/reconstruction.h"
#include "sentinel/io/io.h"

namespace redoubt::sentinel {

class ViewCollector {
 public:
  // Called once, and may destroy the collector.
  using Done = std::function<void(Result<std::vector<ReportedView>, Refusal>)>;

  ViewCollector(Io& io, FleetId fleet, Done done);

  // A node that is `required` must answer.
  void ask(const net::Address& address, bool required = false);

 private:
  struct Question {
    Question(ViewCollector& collector, const net::Address& address);
    Channel channel;
    std::optional<control::NodeStatus> status;
    std::optional<NodeView> view;
    bool replied = false;
    bool required = false;
  };

  void receive(Question& question, const Arrival& arrival);
  void take_reply(Question& question, std::string_view reply);
  void check();
  Result<std::vector<ReportedView>, Refusal> reported_views() const;

  Io& io_;
  FleetId fleet_;
  Done done_;
  Alarm alarm_;
  Instant deadline_;
  std::map<net::Address, Question> questions_;
};

}  // namespace redoubt::sentinel
