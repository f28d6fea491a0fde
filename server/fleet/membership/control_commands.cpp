#include "server/fleet/membership/control_commands.h"

#include <utility>

#include "common/base/text.h"
#include "server/data/keyspace/databases.h"
#include "server/engine/client.h"
#include "server/engine/disclosure.h"
#include "server/engine/dispatcher.h"
#include "server/fleet/membership/membership.h"

namespace redoubt::server {

ControlCommands::ControlCommands(const Databases& databases, Dispatcher& dispatcher, Clients& clients,
                                 OutputHold& output_hold, Heartbeat& heartbeat, Membership& membership)
    : databases_(databases), dispatcher_(dispatcher), clients_(clients), output_hold_(output_hold) {
  heartbeat.on_command = std::bind_front(&ControlCommands::run, this);
  output_hold.advanced.connect([this](Ticket released) {
    for (; !held_.empty() && held_.front().ticket <= released; held_.pop_front()) {
      held_.front().send(std::move(held_.front().resp));
    }
  });
  membership.role_ending.connect([this] {
    for (const HeldReply& reply : std::exchange(held_, {})) reply.send("-ERR the node's role changed\r\n");
  });
}

// The arguments may begin with SELECT and a database, for the command that follows them.
void ControlCommands::run(const net::Address& from, const std::vector<std::string>& arguments,
                          const Heartbeat::Reply& send) {
  if (arguments.empty()) return send("-ERR empty command\r\n");
  const std::vector<std::string_view> argv(arguments.begin(), arguments.end());
  Client client(clients_, Origin::kUser);
  client.reads_from_replica = true;  // The scan for big keys runs on a replica, in a cluster too.
  client.name = "redoubt-clusterd";
  client.remote = from;
  const bool selects = argv.size() > 2 && argv[0] == "SELECT";
  const std::int64_t db = selects ? parse_integer(argv[1]).value_or(-1) : 0;
  if (db < 0 || db >= databases_.count()) return send("-ERR DB index is out of range\r\n");
  client.db = static_cast<int>(db);
  client.counted = false;  // The daemon polls, and an idle node should show no operations.
  const Dispatcher::Outcome outcome = dispatcher_.execute(client, Argv(argv).subspan(selects ? 2 : 0));
  if (outcome == Dispatcher::Outcome::kPostponed) return send("-TRYAGAIN the node is holding commands\r\n");
  const Command* ran = client.last_command;
  const bool reveals_data = ran != nullptr && tells_of_data(Request{client, *ran, {}, ran->flags});
  if (!reveals_data || !output_hold_.active()) return send(std::string(client.output().view()));
  held_.push_back({output_hold_.open_ticket(), std::string(client.output().view()), send});
}

}  // namespace redoubt::server
