#include "server/fleet/backup/replay.h"

#include <absl/container/flat_hash_set.h>

#include "common/backup/definitions.h"
#include "common/backup/tap.h"
#include "common/base/text.h"
#include "common/rdb/file.h"
#include "common/rdb/values.h"
#include "common/resp/request_parser.h"
#include "server/data/keyspace/databases.h"
#include "server/durability/persistence/snapshot.h"
#include "server/engine/client.h"
#include "server/engine/dispatcher.h"
#include "server/engine/registry.h"
#include "server/fleet/users/user_record.h"

namespace redoubt::server {
namespace {

// A command that names no key, and touches none.
bool leaves_keys_alone(std::string_view command) {
  constexpr std::string_view kNames[] = {"select", "multi", "exec", "ping", "publish", "script", "function"};
  return std::ranges::count(kNames, command.substr(0, command.find('|'))) > 0;
}

class Replay {
 public:
  Replay(Registry& registry, Databases& databases, Dispatcher& dispatcher, Clients& clients, const rdb::Source& input,
         const rdb::Sink& output)
      : registry_(registry),
        databases_(databases),
        dispatcher_(dispatcher),
        client_(clients, Origin::kStream),
        source_(input),
        output_(output),
        untouched_(output) {}

  Status run() {
    databases_.context().replica = true;
    TRY(read_requests([&](Argv request) { return survey(request); }));
    TRY(load());
    TRY(read_requests([&](Argv request) { return apply(request); }));
    if (client_.transaction) return error("the stream ends inside a transaction");
    return save_snapshot(registry_.codecs, databases_.tables(), {.definitions = registry_.definitions.save()},
                         {.compress = false, .checksum = false}, output_);
  }

 private:
  Status read_requests(FunctionRef<Status(Argv)> visit) {
    for (std::vector<std::string_view> request;; request.clear()) {
      parser_.release();
      const std::size_t size = TRY(parser_.parse(input_.view(), request, resp::kNoLimits));
      if (size == 0) {
        const std::size_t gained = TRY(source_(input_.reserve(ByteBuffer::kUsualCapacity)));
        if (gained == 0) return error("the stream is cut short");
        input_.commit(gained);
        continue;
      }
      input_.consume(size);
      if (request.size() == 1 && request[0] == backup::kReplayEnd) return {};
      const bool is_marker = request.empty() || (request.size() == 1 && equals_ignore_case(request[0], "ping")) ||
                             equals_ignore_case(request[0], "replconf");
      if (!is_marker) TRY(visit(request));
    }
  }

  Status survey(Argv request) {
    const Command* command = registry_.commands.find_original(request);
    if (command == nullptr || !command->accepts(request.size())) {
      return error("the stream holds {}, which this release cannot run", quote(request[0].substr(0, 100)));
    }
    if (command->name == "ping" && UserRecord::is_encoded_in(request.back()))
      users_ = TRY(UserRecord::decode(request.back()));
    bool names_keys = false;
    command->for_each_key(request, [&](const KeyUse& key) {
      names_keys = true;
      named_.insert(std::hash<std::string_view>()(key.name));
    });
    // SORT's patterns and a script can reach keys that are not named.
    needs_all_ |= names_keys ? command->name == "sort" || has_any(command->acl, Acl::kScripting)
                             : !leaves_keys_alone(command->name);
    return {};
  }

  Status load() {
    rdb::Reader in([&](std::span<char> room) -> Result<std::size_t> {
      if (input_.empty()) return source_(room);
      const std::size_t size = input_.view().copy(room.data(), room.size());
      input_.consume(size);
      return size;
    });
    rdb::write_header(untouched_);
    for (const auto& [name, rules] : users_.users()) {
      rdb::write_aux(untouched_, backup::kReplayUserField, fmt::format("{} {}", name, rules));
    }
    const auto divert = [&](const rdb::KeyHeader& key, rdb::Reader& value) { return pass_on(key, value); };
    Snapshot snapshot = TRY(load_snapshot(registry_.codecs, in, databases_.count(), ForeignKeys::kRefuse, divert));
    TRY(rdb::write_end(untouched_, false));
    input_.insert(0, in.unread());
    named_ = {};
    std::erase_if(snapshot.extras.definitions, [](const auto& kind) {
      return kind.first != DefinitionKind::kFunctions && kind.first != backup::Definitions::kIndexField;
    });
    databases_.replace(std::move(snapshot.keyspace));
    if (snapshot.extras.position) client_.db = static_cast<int>(snapshot.extras.position->db);
    return registry_.definitions.restore(snapshot.extras.definitions);
  }

  Result<bool> pass_on(const rdb::KeyHeader& key, rdb::Reader& value) {
    if (needs_all_ || named_.contains(std::hash<std::string_view>()(key.name))) return false;
    value_.clear();
    value.record_into(&value_);
    const Status skipped = rdb::skip_value(value, key.type);
    value.record_into(nullptr);
    if (!skipped) return skipped.error();
    if (std::exchange(db_, key.db) != key.db) rdb::write_database(untouched_, key.db, 0, 0);
    if (key.expiry) {
      untouched_.opcode(rdb::Opcode::kExpiryMillis);
      untouched_.millis(count_of(*key.expiry));
    }
    untouched_.type(key.type);
    untouched_.length(key.name.size());
    untouched_.raw(key.name);
    untouched_.raw(value_);
    return true;
  }

  Status apply(Argv request) {
    const std::uint64_t errors_before = dispatcher_.stats.error_replies;
    client_.output().clear();
    dispatcher_.execute(client_, request);
    if (dispatcher_.stats.error_replies == errors_before) return {};
    return error("the stream's {} failed: {}", quote(request[0]),
                 escape_controls(client_.output().view().substr(0, 200)));
  }

  Registry& registry_;
  Databases& databases_;
  Dispatcher& dispatcher_;
  Client client_;
  const rdb::Source& source_;
  const rdb::Sink& output_;
  ByteBuffer input_;
  resp::RequestParser parser_;
  absl::flat_hash_set<std::size_t> named_;  // Hashes of names, in any database. A collision only loads one more key.
  bool needs_all_ = false;
  UserRecord users_;
  rdb::Writer untouched_;
  std::uint64_t db_ = 0;
  std::string value_;
};

}  // namespace

Status replay(Registry& registry, Databases& databases, Dispatcher& dispatcher, Clients& clients,
              const rdb::Source& input, const rdb::Sink& output) {
  return Replay(registry, databases, dispatcher, clients, input, output).run();
}

}  // namespace redoubt::server
