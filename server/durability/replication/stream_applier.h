// Runs a primary's stream of requests, and adds to the node's own stream exactly the bytes that it has run.
// A transaction is begun only once all of it has arrived.
#pragma once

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
  Status run(const Parsed& request);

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
  resp::RequestParser scanner_;
  std::size_t scanned_ = 0;  // How much of the unfinished transaction at the front has been checked.
};

}  // namespace redoubt::server
