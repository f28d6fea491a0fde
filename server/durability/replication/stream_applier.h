// Runs a primary's stream of requests, and adds to the node's own stream exactly the bytes that it has run.
// A transaction is begun only once all of it has arrived.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "common/resp/request_parser.h"
#include "server/engine/client.h"
#include "server/engine/lookahead.h"
#include "server/protocol/replica_term.h"

namespace redoubt::server {

class CommandTable;
class Databases;
class Dispatcher;
class ReplicationStream;

struct UpstreamStats {
  std::uint64_t bytes_in = 0;
  std::uint64_t failed_commands = 0;
};

class StreamApplier {
 public:
  StreamApplier(const CommandTable& commands, Databases& databases, Dispatcher& dispatcher, Clients& clients,
                ReplicationStream& stream, UpstreamStats& stats);

  // The stream is an outside source's: see is_passed_over(). What is passed over is relayed as empty lines of the same
  // length, so that offsets agree and the group's replicas need no such rule.
  void filter(bool leaves_behind) { leaves_behind_ = leaves_behind; }
  // Consumes the whole requests at the front of `input`. Not while a command is running.
  // Stops at a command that fails or that Redoubt lacks. Those before it may have run, and are not in the stream.
  Result<ReplicaTerm::Applied> apply(ByteBuffer& input);
  Client& client() { return client_; }

 private:
  struct Parsed {
    std::size_t first_argument;
    std::size_t argument_count;
    const Command* command;
    const Key* first_key;
  };

  Result<std::size_t> parse_batch(std::string_view input, ReplicaTerm::Applied& seen);
  Result<bool> transaction_is_whole(std::string_view input);
  bool passes_over(Argv request) const;
  Status run(const Parsed& request);
  void relay(std::string_view bytes);

  const CommandTable& commands_;
  Databases& databases_;
  Dispatcher& dispatcher_;
  ReplicationStream& stream_;
  UpstreamStats& stats_;
  Client client_;
  resp::RequestParser parser_;
  std::vector<std::string_view> arguments_;
  std::vector<Parsed> batch_;
  Lookahead lookahead_;
  std::optional<bool> leaves_behind_;                        // Nothing unless it filters.
  std::vector<std::pair<std::size_t, std::size_t>> passed_;  // The start and size of each such request in the batch.
  resp::RequestParser scanner_;
  std::size_t scanned_ = 0;  // How much of the unfinished transaction at the front has been checked.
};

}  // namespace redoubt::server
