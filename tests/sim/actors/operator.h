// The person who runs the fleet, through the REST API and, as the manual says, a sentinel's commands.
#pragma once

#include <boost/json/object.hpp>
#include <list>
#include <set>

#include "common/http/client.h"
#include "tests/sim/actors/resp_client.h"
#include "tests/sim/checks/oracle.h"

namespace redoubt::sim {

class Operator {
 public:
  using Answered = std::function<void(int status, const std::string& body)>;  // 0 if no answer came.

  Operator(Fleet& fleet, Oracle& oracle);

  // From now on, builds whatever is missing, and does what an outage needs.
  void start() { keep_up(); }
  void stop() { stopped_ = true; }
  void meddle();  // Something that nothing called for.
  void restore_everything() {
    restoring_ = true;
    restoring_since_ = world_.now();
  }

  void call(const char* method, const std::string& path, const boost::json::object& body = {}, Answered done = {});
  void command(const Host& host, Words words, std::function<void(const std::string& reply)> done = {});

 private:
  void keep_up();
  void build();
  void mend_sentinels();
  void force_recovery(const SentinelHost& host);
  void restore(const Group& group, std::size_t index);
  void add_node(const Group& group, const NodeHost& host);
  void restore_with_spares(const Group& group);
  void restore_spares();
  void steer_placement(const Group& group);
  bool steer_some_job();
  void steer_slots();
  void reconfigure(const Group& group);
  void retune(const Group& group);
  void overrule(const Group& group);

  Fleet& fleet_;
  World& world_;
  TopologyWatch& watch_;
  std::map<std::string, std::unique_ptr<http::Fetch>> pending_;  // By request, so that none is sent twice at once.
  std::list<RespClient> connections_;
  std::set<std::string> deleted_;
  Instant next_recovery_{};
  Instant restoring_since_{};
  int refused_recoveries_ = 0;
  std::set<const NodeHost*> kept_down_;  // On the advice of a refused recovery.
  bool restoring_ = false;
  bool stopped_ = false;
};

}  // namespace redoubt::sim
