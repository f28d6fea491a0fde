// Requests to several servers at once, with one deadline. Each handler runs once, before `done`, so it may refer to
// whatever `done` keeps alive. Requests to one server run in their order.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "clusterd/fleet/fleet.h"
#include "clusterd/fleet/node_links.h"
#include "clusterd/monitoring/report.h"
#include "clusterd/sources/server_info.h"
#include "common/base/random.h"

namespace redoubt::clusterd::sources {

// They outlive every round.
struct Services {
  net::EventLoop& loop;
  Entropy& entropy;
  Fleet& fleet;
  NodeLinks& links;
  std::function<FleetState()> state;

  // The task is dropped if the daemon ends first.
  void later(Millis delay, std::function<void()> task) const;
};

struct Server {
  net::Address address;
  std::optional<topology::Login> login;  // Nothing for a node of this fleet.
};

inline Server server_of(const topology::OutsideSource& source) { return {source.address, source.login}; }
inline Server primary_of(const topology::Group& group) { return {group.primary_node().address}; }

using Words = std::vector<std::string>;
using Reply = Result<resp::Value>;

constexpr Millis kUsualPatience{2000};

class Round {
 public:
  explicit Round(const Services& services);

  void ask(const Server& server, Words words, NodeLinks::OnReply on_reply = {}, std::int64_t database = 0);
  void read_info(const Server& server, Result<ServerInfo>& into, std::string section = "default");
  void read_setting(const Server& server, std::string name, std::function<void(Result<std::string>)> on_value);
  // Keeps the first failure in `outcome`.
  void order(const Server& server, Words words, Status& outcome);
  // `done` never runs from inside this call.
  void finish(std::function<void()> done, Millis patience = kUsualPatience);

 private:
  struct State;

  const Services& services_;
  std::shared_ptr<State> state_;
};

// The value of a field in a flat list of names and values, or empty.
std::string field_in(const resp::Value& pairs, std::string_view name);
// The server answered, and does not let this login run the command, or lacks it.
bool is_forbidden(const Error& failure);

}  // namespace redoubt::clusterd::sources
