#include "server/durability/persistence/migrate_command.h"

#include <algorithm>
#include <array>

#include "common/os/blocking_client.h"
#include "server/data/codecs/codec.h"
#include "server/data/codecs/own_object.h"
#include "server/durability/persistence/live_data.h"
#include "server/engine/call.h"
#include "server/engine/registry.h"
#include "server/net/tls_module.h"

namespace redoubt::server {
namespace {

constexpr std::size_t kMigrateKey = 3;
constexpr std::size_t kMigrateOptions = 6;

void migrated_keys(Argv argv, PositionVisitor visit) {
  for (Args args(argv, kMigrateOptions); argv[kMigrateKey].empty() && !args.done();) {
    if (args.accept("keys")) {
      for (std::size_t position = args.position(); position < argv.size(); ++position) visit(position);
      return;
    }
    if (args.accept("auth2", 2)) {
      args.take(2);
    } else {
      args.accept("auth", 1);
      args.next();
    }
  }
  visit(kMigrateKey);
}

struct Migration {
  net::Address target;
  std::int64_t db = 0;
  Millis timeout;
  bool copy = false;
  bool replace = false;
  std::vector<std::string_view> login;
  Argv keys;
};

Result<Migration> read_migration(Argv argv) {
  Migration migration{.keys = argv.subspan(kMigrateKey, 1)};
  for (Args args(argv, kMigrateOptions); !args.done();) {
    if (args.accept("copy")) {
      migration.copy = true;
    } else if (args.accept("replace")) {
      migration.replace = true;
    } else if (args.accept("auth", 1)) {
      migration.login = {"AUTH", args.next()};
    } else if (args.accept("auth2", 2)) {
      migration.login = {"AUTH", args.next(), args.next()};
    } else if (!args.accept("keys")) {
      return syntax_error();
    } else if (argv[kMigrateKey].empty()) {
      migration.keys = args.rest();
    } else {
      return Error{"ERR When using MIGRATE KEYS option, the key argument must be set to the empty string"};
    }
  }
  const std::int64_t millis = TRY(to_integer(argv[5]));
  migration.timeout = Millis(millis > 0 ? millis : 1000);
  migration.db = TRY(to_integer(argv[4]));
  migration.target = {std::string(argv[1]), static_cast<std::uint16_t>(TRY(to_integer_in(argv[2], 0, UINT16_MAX)))};
  return migration;
}

Status ask_target(os::BlockingClient& target, Argv request) {
  if (!target.send(request)) return Error{"IOERR error or timeout writing to target instance"};
  const Result<resp::Value> reply = target.receive();
  if (!reply) return Error{"IOERR error or timeout reading to target instance"};
  if (reply->is_error()) return error("ERR Target instance replied with error: {}", reply->text);
  return {};
}

constexpr Command kMigrateCommands[] = {
    {.name = "migrate",
     .arity = at_least(6),
     .flags = Flag::kWrite,
     .more_keys = migrated_keys,
     .access = "b",
     .acl = Acl::kKeyspace | Acl::kDangerous,
     .handler = [](Call& call) { return call.owner<MigrateCommand>().run(call); },
     .syntax = "host port <key | \"\"> destination-db timeout [COPY] [REPLACE] [AUTH password | AUTH2 username "
               "password] [KEYS key [key ...]]",
     .summary = "Moves keys to another server."},
};

}  // namespace

MigrateCommand::MigrateCommand(Registry& registry, const Clock& clock, const Tls& tls, const LiveData& data)
    : clock_(clock), tls_(tls), data_(data) {
  registry.commands.add("generic", kMigrateCommands, this);
}

// As in Redis, the node serves nobody else meanwhile: that is what keeps a key in exactly one place.
Status MigrateCommand::run(Call& call) const {
  const Migration migration = TRY(read_migration(call.argv));
  if (std::ranges::none_of(migration.keys, [&](std::string_view name) { return call.db.find(Key(name)) != nullptr; })) {
    call.reply.simple("NOKEY");
    return {};
  }
  Result<os::BlockingClient> target = os::BlockingClient::dial(migration.target, migration.timeout, tls_.for_migrate());
  if (!target) return Error{"IOERR error or timeout connecting to the client"};
  if (!migration.login.empty()) TRY(ask_target(*target, migration.login));
  if (migration.db != 0) TRY(ask_target(*target, std::array<std::string_view, 2>{"SELECT", call.argv[4]}));

  Status outcome;
  for (const std::string_view name : migration.keys) {
    const Key key(name);
    const Record* record = call.db.find_quietly(key);
    if (record == nullptr) continue;
    const Expiry expiry = record->expiry();
    const IntegerText ttl(expiry ? std::max<std::int64_t>((*expiry - clock_.wall()).count(), 1) : 0);
    const std::string payload = data_.codecs().dump_payload(*record, data_.compress);
    const std::array<std::string_view, 5> request = {"RESTORE", name, ttl, payload, "REPLACE"};
    if (const Status moved = ask_target(*target, Argv(request).first(migration.replace ? 5 : 4)); !moved) {
      if (outcome) outcome = moved;
      if (moved.error().message.starts_with("IOERR")) break;
      if (is_own(record->type())) {
        outcome = error("{} (key {} is of type {}, which only Redoubt can load)", moved.error().message, quote(name),
                        type_name(record->type()));
      }
    } else if (!migration.copy) {
      call.db.erase(key);
      call.db.changed(key, Event::kGeneric, "del");
      call.replicate({"DEL", name});
    }
  }
  call.reply.ok();
  return outcome;
}

}  // namespace redoubt::server
