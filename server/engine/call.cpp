#include "server/engine/call.h"

#include "server/data/keyspace/context.h"
#include "server/data/keyspace/key_table.h"
#include "server/engine/client.h"
#include "server/engine/effects.h"
#include "server/engine/proxy_hooks.h"

namespace redoubt::server {

void Call::replicate(Argv effect) {
  replicated = true;
  context.effects.add(db.index(), effect);
}

void Call::note_bookkeeping() {
  keyspace().running.changed = true;
  ++keyspace().changes;
}

bool Call::may_block() const { return client.origin == Origin::kUser && client.connected() && !client.in_exec; }

Status Call::block(BlockRequest request) {
  REDOUBT_CHECK(may_block());
  if (request.argv.empty()) {
    request.argv.assign(argv.begin(), argv.end());
  } else if (client.proxy) {
    client.proxy->on_block(std::vector<std::string_view>(request.argv.begin(), request.argv.end()));
  }
  context.block(client, std::move(request));
  return {};
}

Status Call::for_each_key(std::size_t step, FunctionRef<Status(const Key&)> visit) {
  std::array<Key, 16> keys;
  while (!args.done()) {
    const std::size_t count = std::min(keys.size(), (args.remaining() + step - 1) / step);
    for (std::size_t i = 0; i < count; ++i) keys[i] = Key(argv[args.position() + i * step]);
    db.table().prefetch({keys.data(), count});
    for (std::size_t i = 0; i < count; ++i) {
      args.next();
      TRY(visit(keys[i]));
    }
  }
  return {};
}

Status Call::check_reply_size(std::size_t bytes_to_come) const {
  if (keyspace().running.from_stream) return {};
  const std::size_t limit = 2 * longest_string();
  if (bytes_to_come <= limit && client.output_size() + bytes_to_come <= limit) return {};
  return error("ERR the reply would be larger than {} bytes, twice proto-max-bulk-len", limit);
}

std::size_t Call::longest_string() const { return static_cast<std::size_t>(facts().max_bulk_bytes); }

}  // namespace redoubt::server
