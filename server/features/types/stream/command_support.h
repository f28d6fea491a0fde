// What the stream commands share: reading ids, writing entries, finding groups and replicating claims.
#pragma once

#include <absl/container/inlined_vector.h>

#include "server/engine/call.h"
#include "server/features/types/stream/stream.h"

namespace redoubt::server::stream {

std::span<const Command> entry_commands();
std::span<const Command> read_commands();
std::span<const Command> group_commands();
std::span<const Command> pending_commands();
std::span<const Command> producer_commands();
std::span<const Command> info_commands();

using Ids = absl::InlinedVector<Id, 8>;

Result<Id> to_id(std::string_view text);
Result<Ids> to_ids(Argv texts);
// These also take "-" and "+".
Result<Id> to_position(std::string_view text, std::uint64_t missing_sequence = 0);
// And these, "(" before an id, to leave it out.
Result<Id> to_range_start(std::string_view text);
Result<Id> to_range_end(std::string_view text);

// `extra` more elements follow the id and the fields.
void write_entry(resp::Writer& reply, const Entry& entry, std::size_t extra = 0);

void write_range(resp::Writer& reply, const Stream& stream, Id first, Id last, std::uint64_t count,
                 bool backwards = false);

Error no_group_in_key(std::string_view key, std::string_view group);
// The command comes from a primary, the AOF or a slot move, which has made its decisions already.
bool is_replayed(const Call& call);
Stream* create_stream(Call& call, const Key& key);
Result<Stream*> existing_stream(Call& call, const Key& key);

// A change that leaves the entries alone may yet be what a blocked reader waits for.
void wake_readers(Call& call, const Key& key);

// The group that a command works on.
struct GroupAccess {
  // Both pointers are null unless the key and the group exist.
  static Result<GroupAccess> find(Call& call, const Key& key, std::string_view name);
  static Result<GroupAccess> require(Call& call, const Key& key, std::string_view name, std::string_view context = {});

  // Creates the consumer if need be, and notes that it was seen.
  Consumer& consumer(std::string_view consumer_name) const;
  // Each of these changes the group and replicates the outcome.
  void assign(std::span<const Id> ids, Consumer& owner, UnixMillis delivered_at, std::int64_t deliveries) const;
  void forget(Id id) const;
  void replicate_position() const;

  Call& call;
  Key key;
  std::string_view name;
  Stream* stream;
  ConsumerGroup* group;
};

}  // namespace redoubt::server::stream
