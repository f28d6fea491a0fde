#include "server/features/access/commands.h"

#include <algorithm>

#include "common/base/random.h"
#include "common/control/stock_names.h"
#include "server/data/keyspace/databases.h"
#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/command_table.h"
#include "server/engine/names.h"
#include "server/features/access/access.h"

namespace redoubt::server {
namespace {

Status reply_ok(Call& call, const Status& status) {
  if (!status) return status.error().message.starts_with("ERR ") ? status : error("ERR {}", status.error().message);
  call.reply.ok();
  return {};
}

Status reply_changed(Call& call, const Status& status) {
  if (status) call.owner<Access>().sharing.changed_by_command(call);
  return reply_ok(call, status);
}

Status auth(Call& call) {
  if (call.argv.size() > 3) return syntax_error();
  Access& access = call.owner<Access>();
  const bool named = call.argv.size() == 3;
  if (!named && access.users().at("default")->any_password) {
    return error(
        "ERR AUTH <password> called without any password configured for the default user. Are you sure your "
        "configuration is correct?");
  }
  TRY(access.log_in(call.client, named ? call.argv[1] : "default", call.argv.back()));
  call.reply.ok();
  return {};
}

Status setuser(Call& call) {
  const std::string_view name = call.args.next();
  return reply_changed(call, call.owner<Access>().set_user(name, call.args.rest()));
}

Status deluser(Call& call) {
  const Argv names = call.args.rest();
  if (std::ranges::find(names, "default") != names.end()) return error("ERR The 'default' user cannot be removed");
  call.reply.integer(
      std::ranges::count_if(names, [&](std::string_view name) { return call.owner<Access>().delete_user(name); }));
  call.owner<Access>().sharing.changed_by_command(call);
  return {};
}

// Valkey's field for databases is there only where they are limited, so other replies are Redis's.
std::size_t count_permissions(const Selector& selector) { return selector.databases().are_all() ? 3 : 4; }

void reply_permissions(resp::Writer& reply, const Selector& selector) {
  reply.field("commands").bulk(selector.describe_commands());
  reply.field("keys").bulk(selector.describe_keys());
  reply.field("channels").bulk(selector.describe_channels());
  const control::AllowedDatabases& databases = selector.databases();
  if (!databases.are_all()) reply.field("databases").bulk(databases.listed->empty() ? "" : databases.describe());
}

Status getuser(Call& call) {
  const Access::Users& users = call.owner<Access>().users();
  const auto found = users.find(call.args.next());
  resp::Writer& reply = call.reply;
  if (found == users.end()) {
    reply.null();
    return {};
  }
  const User& user = *found->second;
  reply.map(3 + count_permissions(user.selectors.front()));
  reply.field("flags").set(user.flags().size());
  for (const std::string_view flag : user.flags()) reply.bulk(flag);
  reply.field("passwords").bulks(user.passwords);
  reply_permissions(reply, user.selectors.front());
  reply.field("selectors").array(user.selectors.size() - 1);
  for (const Selector& selector : std::span(user.selectors).subspan(1)) {
    reply.map(count_permissions(selector));
    reply_permissions(reply, selector);
  }
  return {};
}

template <bool kWithRules>
Status list(Call& call) {
  const Access::Users& users = call.owner<Access>().users();
  call.reply.array(users.size());
  for (const auto& [name, user] : users)
    call.reply.bulk(kWithRules ? fmt::format("user {} {}", name, user->describe()) : name);
  return {};
}

Status whoami(Call& call) {
  call.client.user ? call.reply.bulk(call.client.user->name) : call.reply.null();
  return {};
}

Status load(Call& call) { return reply_changed(call, call.owner<Access>().load_file()); }
Status save(Call& call) { return reply_ok(call, call.owner<Access>().save_file()); }

Status cat(Call& call) {
  if (call.argv.size() > 3) return bad_subcommand(call.argv);
  if (call.args.done()) {
    call.reply.bulks(kCategoryNames);
    return {};
  }
  const std::optional<Acl> category = category_named(call.args.peek());
  if (!category && !control::is_stock_category(call.args.peek()))
    return error("ERR Unknown category '{}'", call.args.peek().substr(0, 128));
  std::vector<std::string_view> names;
  for (const CommandTable::Entry& entry : call.owner<Access>().commands().entries()) {
    if (has_any(entry.command.acl, category.value_or(Acl::kNone)) && !entry.command.has(Flag::kHidden))
      names.push_back(entry.command.name);
  }
  call.reply.bulks(names);
  return {};
}

Status genpass(Call& call) {
  if (call.argv.size() > 3) return bad_subcommand(call.argv);
  const std::int64_t bits = call.args.done() ? 256 : TRY(call.args.integer());
  if (bits <= 0 || bits > 4096) {
    return error(
        "ERR ACL GENPASS argument must be the number of bits for the output password, a positive number up to 4096");
  }
  call.reply.bulk(random_hex((bits + 3) / 4));
  return {};
}

Status show_log(Call& call) {
  if (call.argv.size() > 3) return bad_subcommand(call.argv);
  DenialLog& denials = call.owner<Access>().denials;
  if (call.args.accept("reset")) {
    denials.clear();
    call.reply.ok();
    return {};
  }
  const std::int64_t most = call.args.done() ? 10 : TRY(call.args.integer());
  denials.reply(call.reply, std::max<std::int64_t>(0, most), call.owner<Access>().clock().wall());
  return {};
}

Status dryrun(Call& call) {
  const Access::Users& users = call.owner<Access>().users();
  const std::string_view name = call.args.next();
  const auto user = users.find(name);
  if (user == users.end()) return error("ERR User '{}' not found", name);
  const Argv argv = call.args.rest();
  const Command* command = call.owner<Access>().commands().find(argv);
  if (command == nullptr) return error("ERR Command '{}' not found", argv.front());
  if (!command->accepts(argv.size())) return wrong_arity(command->name);
  const std::optional<Denial> denial = user->second->check(*command, argv, {call.client.db, call.databases().count()});
  denial ? call.reply.bulk(Access::explain(*denial, name, true)) : call.reply.ok();
  return {};
}

constexpr Flag kOpen = Flag::kNoScript | Flag::kLoading | Flag::kStale;
constexpr Flag kGuarded = kOpen | Flag::kAdmin;

Flag changing_users(const Command& command, const Client&, Argv) {
  return command.owner.as<Access>().sharing.replicates_changes() ? kGuarded | Flag::kMayReplicate : kGuarded;
}

constexpr Command kAuth[] = {
    {.name = "auth",
     .arity = at_least(2),
     .flags = kOpen | Flag::kFast | Flag::kNoAuth | Flag::kAllowBusy,
     .acl = Acl::kConnection,
     .handler = auth,
     .syntax = "[username] password",
     .summary = "Logs in."},
};

constexpr Command kAcl[] = {
    {.name = "acl|setuser",
     .arity = at_least(3),
     .flags = kGuarded,
     .handler = setuser,
     .flags_of_call = changing_users,
     .syntax = "username [rule [rule ...]]",
     .summary = "Creates or changes a user."},
    {.name = "acl|deluser",
     .arity = at_least(3),
     .flags = kGuarded,
     .handler = deluser,
     .flags_of_call = changing_users,
     .syntax = "username [username ...]",
     .summary = "Deletes users and closes their connections."},
    {.name = "acl|getuser",
     .arity = exactly(3),
     .flags = kGuarded,
     .handler = getuser,
     .syntax = "username",
     .summary = "Describes a user."},
    {.name = "acl|list",
     .arity = exactly(2),
     .flags = kGuarded,
     .handler = list<true>,
     .summary = "Gives every user's rules."},
    {.name = "acl|users",
     .arity = exactly(2),
     .flags = kGuarded,
     .handler = list<false>,
     .summary = "Names the users."},
    {.name = "acl|whoami",
     .arity = exactly(2),
     .flags = kOpen,
     .handler = whoami,
     .summary = "Names the connection's user."},
    {.name = "acl|load",
     .arity = exactly(2),
     .flags = kGuarded,
     .handler = load,
     .flags_of_call = changing_users,
     .summary = "Replaces the users with the ACL file's."},
    {.name = "acl|save",
     .arity = exactly(2),
     .flags = kGuarded,
     .handler = save,
     .summary = "Writes the users to the ACL file."},
    {.name = "acl|cat",
     .arity = at_least(2),
     .flags = kOpen,
     .handler = cat,
     .syntax = "[category]",
     .summary = "Names the categories, or the commands in one."},
    {.name = "acl|genpass",
     .arity = at_least(2),
     .flags = kOpen,
     .handler = genpass,
     .syntax = "[bits]",
     .summary = "Makes a random password."},
    {.name = "acl|log",
     .arity = at_least(2),
     .flags = kGuarded,
     .handler = show_log,
     .syntax = "[count | RESET]",
     .summary = "Shows or clears the recent refusals."},
    {.name = "acl|dryrun",
     .arity = at_least(4),
     .flags = kGuarded,
     .handler = dryrun,
     .syntax = "username command [arg [arg ...]]",
     .summary = "Tells whether a user could run a request."},
};

}  // namespace

void add_access_commands(CommandTable& commands, Access& access) {
  commands.add("connection", kAuth, &access);
  commands.add("server", kAcl, &access);
}

}  // namespace redoubt::server
