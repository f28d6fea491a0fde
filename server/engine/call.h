// One run of a command: all that most handlers need.
// - A handler writes its reply and returns {}, or returns an Error, which replaces whatever it had written.
// - If it reported a change through db.changed() or db.modified(), the request is replicated as it came. A command
//   whose outcome depends on time, chance or blocking calls replicate() with the equivalent instead.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

#include "server/data/keyspace/databases.h"
#include "server/engine/args.h"
#include "server/engine/node_facts.h"

namespace redoubt::server {

class Effects;

struct BlockRequest {
  Argv keys;
  ValueType type;  // Only a key of this type wakes the client.
  Timeout timeout;
  bool wake_on_delete = false;    // Or one that goes away or changes type, as for XREADGROUP.
  std::vector<std::string> argv;  // If set, run on waking instead of the request, as when `$` has been resolved.
};

// What the dispatcher lends to every call.
struct CallContext {
  const NodeFacts& facts;
  KeyspaceContext& keyspace;
  Databases& databases;
  Effects& effects;
  std::function<void(Client&, BlockRequest)> block;
};

class Call {
 public:
  const CallContext& context;
  Client& client;
  const Command& command;
  const Argv argv;
  Args args;  // Starts after the command's name, and a subcommand's.
  Db& db;
  resp::Writer& reply;
  bool replicated = false;

  // The module that added this command to the table.
  template <typename Module>
  Module& owner() const {
    return command.owner.as<Module>();
  }
  const NodeFacts& facts() const { return context.facts; }
  KeyspaceContext& keyspace() const { return context.keyspace; }
  Databases& databases() const { return context.databases; }

  // It comes from a primary, the AOF or a slot move, or from a script that does. It has already run elsewhere, so what
  // concerns only clients must not refuse it.
  bool is_replayed() const { return keyspace().running.from_stream; }
  // It must keep to database 0, and to the slot of its keys.
  bool is_bound_by_slots() const { return facts().slots_spread && !is_replayed(); }

  // May be called several times; the effects then apply as one transaction.
  void replicate(Argv effect);
  void replicate(std::initializer_list<std::string_view> effect) { replicate(Argv(effect)); }
  // Counts and replicates a change to no key's value, as to a consumer group. WATCH and tracking do not see it.
  void note_bookkeeping();

  // False inside MULTI, scripts and replication streams, where a blocking command answers as if it had timed out.
  bool may_block() const;
  // Write no reply. The handler runs again, first come first served, whenever one of the keys changes; if it blocks
  // again it keeps its place and its deadline. A timeout answers with a null array.
  Status block(BlockRequest request);

  // Takes the remaining arguments as keys, `step` apart, prefetching ahead. The visitor takes the arguments between.
  Status for_each_key(std::size_t step, FunctionRef<Status(const Key&)> visit);

  // Stops a reply whose size the client chose freely from exhausting memory. Ask as the reply grows.
  Status check_reply_size(std::size_t bytes_to_come = 0) const;
  // proto-max-bulk-len, the limit on a string.
  std::size_t longest_string() const;
};

}  // namespace redoubt::server
