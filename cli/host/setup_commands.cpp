// `redoubt host init`, `join`, `invite` and `update`.
#include <algorithm>
#include <boost/json/serialize.hpp>

#include "cli/commands/commands.h"
#include "cli/framework/session.h"
#include "cli/host/choices.h"
#include "cli/host/installation.h"
#include "cli/host/joining.h"
#include "cli/host/proxies.h"
#include "cli/host/update_checks.h"
#include "common/base/text.h"
#include "common/certs/pem_files.h"
#include "common/config/command_line.h"
#include "common/setup/this_machine.h"

namespace redoubt::cli {
namespace {

constexpr std::int64_t kMostInvited = 100;

const Option kInvite = integer("--invite", "How many other hosts to print a line for. The default is 2.");
const Option kCount = integer("--count", "How many hosts to print a line for. The default is 1.");
const Option kValidFor =
    integer("--valid-for-ms", "How long each line works. The default is an hour, the most a week.");

Result<std::int64_t, Failure> count_of_hosts(const Arguments& arguments, const Option& option, std::int64_t usual) {
  const std::int64_t count = arguments.integer(option.name).value_or(usual);
  if (count > kMostInvited) return Failure(Exit::kUsage, fmt::format("{} is at most {}", option.name, kMostInvited));
  const Millis validity(arguments.integer(kValidFor.name).value_or(1));
  if (validity == Millis(0) || validity > setup::JoinToken::kLongestValidity) {
    return Failure(Exit::kUsage, fmt::format("{} is from 1 to {}, which is a week", kValidFor.name,
                                             setup::JoinToken::kLongestValidity.count()));
  }
  return count;
}

Result<json::array, Failure> invite_hosts(const Session& session, std::int64_t count) {
  json::array invitations;
  while (std::ssize(invitations) < count) {
    json::value made = TRY(session.api.send({"POST", "/invitations", session.fields({kValidFor})}));
    made.as_object()["command"] =
        fmt::format("sudo redoubt host join {} {}", field(made, "address"), field(made, "token"));
    invitations.push_back(std::move(made));
  }
  return invitations;
}

void print_invitations(const json::value& invitations) {
  if (invitations.as_array().empty()) return print_line("To add a host, run `redoubt host invite` here.");
  print_line(fmt::format("Run one of these on each new host, adding its --zone. Each works once, until {}.",
                         as_time(invitations.as_array().front().at("expires_at"))));
  for (const json::value& invitation : invitations.as_array()) print_line("  " + field(invitation, "command"));
}

json::object describe_host(const Folders& folders, const setup::HostRecord& record) {
  const setup::HostSettings& settings = record.settings;
  json::array proxies;
  for (const setup::HostProxy& proxy : settings.proxies) {
    proxies.push_back(json::object{{"name", proxy.name}, {"address", net::to_string({settings.address, proxy.port})}});
  }
  return {{"name", settings.name},
          {"zone", settings.zone.empty() ? json::value() : json::value(settings.zone)},
          {"address", settings.address},
          {"nodes", settings.nodes},
          {"node_memory", settings.node_memory},
          {"proxies", proxies},
          {"url", api_url(settings)},
          {"token_file", folders.admin_token()},
          {"authority_file", folders.host().authority()},
          {"password_file", folders.host().login()}};
}

void print_host(const json::value& host) {
  print_line(fmt::format("Host {} is in the fleet, at {} and in {}. It runs a sentinel, the API and {} {} of {}.",
                         field(host, "name"), field(host, "address"),
                         host.at("zone").is_null() ? "no zone" : "zone " + field(host, "zone"), field(host, "nodes"),
                         host.at("nodes") == 1 ? "node" : "nodes", as_bytes(host.at("node_memory"))));
  print_line();
  print_line(fmt::format("Applications use TLS, and ask the hosts' sentinels on port {}.", setup::kSentinelPort));
  for (const json::value& proxy : host.at("proxies").as_array()) {
    print_line(fmt::format("  Proxy      {} serves {} to any client, in place of the sentinels",
                           field(proxy, "address"), field(proxy, "name")));
  }
  print_line(fmt::format("  Authority  {}", field(host, "authority_file")));
  print_line(fmt::format("  Password   in {}, for sentinels and nodes", field(host, "password_file")));
  print_line(fmt::format("The console is at {}, and its token in {}.", field(host, "url"), field(host, "token_file")));
  print_line("On this host, `sudo redoubt status` and the other commands need no settings.");
  print_line();
  print_invitations(host.at("invitations"));
}

void warn_operator(std::string_view note) { fmt::print(stderr, "Note: {}\n", escape_controls(note)); }

Outcome finish_setup(Installation& installation, const Arguments& arguments, std::int64_t invited) {
  Result<Api, Failure> api = installation.bring_up();
  for (const std::string& note : installation.take_notes()) warn_operator(note);
  const Session session(arguments, TRY(std::move(api)));
  const setup::HostSettings& settings = installation.record()->settings;
  if (settings.nodes > 0 && settings.node_memory > memory_for_nodes() / settings.nodes) {
    warn_operator("The nodes may use more than half of this machine's memory, which a full copy can exhaust.");
  }
  json::object host = describe_host(installation.folders(), *installation.record());
  host["invitations"] = TRY(invite_hosts(session, invited));
  session.show(host, print_host);
  return {};
}

Outcome checked(const Status& status) { return status ? Outcome() : Failure(status.error()); }

template <typename T>
Result<T, Failure> checked(Result<T> result) {
  if (!result) return Failure(result.error());
  return result.take();
}

Outcome refuse_harm(const Installation& installation, const setup::HostSettings& wanted, const Arguments& arguments) {
  const std::vector<std::string> harms = TRY(harms_of_update(installation, wanted));
  if (!harms.empty() && !arguments.has("--force")) {
    return Failure(error("nothing was changed. {} To go ahead at that cost, add --force", fmt::join(harms, " ")));
  }
  for (const std::string& harm : harms) warn_operator(harm);
  return {};
}

Outcome change_settings(Installation& installation, const setup::HostSettings& wanted, const Arguments& arguments) {
  setup::HostRecord record = *installation.record();
  const setup::HostSettings before = std::exchange(record.settings, wanted);
  if (wanted == before) return {};
  if (wanted.nodes < before.nodes) {
    return Failure(error("this host runs {} nodes, and their number can only be raised", before.nodes));
  }
  if (wanted.nodes > before.nodes && !arguments.has("--node-memory") &&
      wanted.node_memory > memory_for_nodes() / wanted.nodes) {
    return Failure(error("{} nodes of {} would take more than half of this machine's memory: give --node-memory too",
                         wanted.nodes, as_bytes(wanted.node_memory)));
  }
  TRY(checked(installation.check_ports(wanted, before.nodes)));
  TRY(refuse_harm(installation, wanted, arguments));
  record.restart_due = record.restart_due || needs_restart(before, wanted);
  for (std::string& name : outdated_proxies(before, wanted)) {
    if (record.has_served)
      warn_operator(fmt::format("The proxy for {} must stop, which closes its clients' connections.", name));
    record.outdated_proxies.push_back(std::move(name));
  }
  return checked(installation.save(record));
}

// A second run may correct the options of a first that failed. It must not change a host that serves.
Outcome resume_setup(Installation& installation, const Arguments& arguments) {
  const setup::HostRecord& record = *installation.record();
  const setup::HostSettings wanted = TRY(with_options(record.settings, arguments));
  if (record.has_served && wanted != record.settings) {
    return Failure(error("this host is already set up, with other options. `redoubt host update` changes them"));
  }
  return change_settings(installation, wanted, arguments);
}

Result<setup::HostSettings, Failure> first_settings(const Arguments& arguments,
                                                    const std::optional<net::Address>& member) {
  setup::HostSettings settings = TRY(with_options({.name = setup::machine_name(), .nodes = 1}, arguments));
  if (settings.address.empty()) settings.address = TRY(choose_address(member));
  return settings;
}

Outcome init_host(const Arguments& arguments) {
  const std::int64_t invited = TRY(count_of_hosts(arguments, kInvite, 2));
  Installation installation = TRY(checked(Installation::open()));
  if (installation.record()) {
    if (!installation.record()->is_first) {
      return Failure(
          error("this host has joined a fleet, so it cannot start another. To add a host to its fleet, run "
                "`redoubt host invite`"));
    }
    TRY(resume_setup(installation, arguments));
    return finish_setup(installation, arguments, invited);
  }
  setup::HostSettings settings = TRY(first_settings(arguments, std::nullopt));
  if (settings.node_memory == 0) settings.node_memory = choose_node_memory(settings.nodes, 0);
  TRY(checked(installation.prepare(settings)));
  TRY(checked(installation.store_secrets(TRY(checked(make_fleet_secrets())))));
  TRY(checked(installation.save({.settings = settings, .is_first = true})));
  return finish_setup(installation, arguments, invited);
}

Result<setup::JoinToken, Failure> token_of(const Arguments& arguments) {
  if (arguments.has("token") == arguments.has("--token-file")) {
    return Failure(Exit::kUsage, "give the join token after the address, or else in --token-file");
  }
  const Result<std::string> given = arguments.has("token") ? Result<std::string>(arguments.text("token"))
                                                           : config::read_secret("", arguments.text("--token-file"));
  Result<setup::JoinToken> token = given ? setup::parse_join_token(*given) : given.error();
  if (!token) return Failure(Exit::kUsage, token.error().message);
  return token.take();
}

Result<net::Address, Failure> member_of(const Arguments& arguments) {
  const std::string given = arguments.text("member");
  if (certs::is_certifiable(given) && !setup::parse_join_token(given)) return net::Address{given, setup::kApiPort};
  Result<net::Address> address = net::parse_address(given);
  if (!address) return Failure(Exit::kUsage, "give the address of a host of the fleet, and then the join token");
  return address.take();
}

// A group's nodes should be alike, or a failover must pass over the smaller ones.
void take_defaults_from(const setup::HostSettings& inviter, const Arguments& arguments, setup::HostSettings& settings) {
  if (!arguments.has("--nodes")) settings.nodes = std::max<std::int64_t>(inviter.nodes, 1);
  if (!names_proxies(arguments)) settings.proxies = inviter.proxies;
  if (settings.node_memory == 0) settings.node_memory = choose_node_memory(settings.nodes, inviter.node_memory);
  if (settings.nodes > 0 && settings.node_memory != inviter.node_memory) {
    warn_operator(fmt::format("This host's nodes have {} each, and those of host {} have {}.",
                              as_bytes(settings.node_memory), inviter.name, as_bytes(inviter.node_memory)));
  }
  if (settings.zone.empty() && !inviter.zone.empty()) {
    warn_operator("This fleet has zones, and this host has none. Give it one with `redoubt host update --zone`.");
  }
}

Outcome join_host(const Arguments& arguments) {
  const net::Address member = TRY(member_of(arguments));
  const setup::JoinToken token = TRY(token_of(arguments));
  Installation installation = TRY(checked(Installation::open()));
  const setup::HostDirectory directory = installation.folders().host();
  if (installation.record()) {
    if (TRY(checked(certs::load<certs::Certificate>(directory.authority()))).key_digest() != token.authority) {
      return Failure(error("this host is in another fleet than the token's. Nothing was changed"));
    }
    TRY(resume_setup(installation, arguments));
    return finish_setup(installation, arguments, 0);
  }
  setup::HostSettings settings = TRY(first_settings(arguments, member));
  TRY(checked(installation.prepare(settings)));
  const setup::Welcome welcome = TRY(redeem_token(directory, member, token, settings));
  take_defaults_from(welcome.inviter, arguments, settings);
  TRY(checked(installation.store_secrets(welcome)));
  TRY(checked(installation.save({.settings = settings, .other_sentinels = welcome.sentinels})));
  return finish_setup(installation, arguments, 0);
}

Outcome update_host(const Arguments& arguments) {
  Installation installation = TRY(checked(Installation::open()));
  if (!installation.record()) return Failure(error("this host is in no fleet: run `redoubt host init` or `join`"));
  TRY(change_settings(installation, TRY(with_options(installation.record()->settings, arguments)), arguments));
  return finish_setup(installation, arguments, 0);
}

Outcome invite(const Session& session) {
  session.show(TRY(invite_hosts(session, TRY(count_of_hosts(session.arguments, kCount, 1)))), print_invitations);
  return {};
}

std::vector<Option> before_host_options(std::vector<Option> options) {
  for (Option& option : host_options()) options.push_back(std::move(option));
  return options;
}

}  // namespace

void add_setup_commands(Commands& commands) {
  commands.push_back({"host init", "Start a new fleet on this machine, with TLS and passwords.",
                      before_host_options({kInvite, kValidFor}), "sudo redoubt host init --zone a --nodes 2",
                      init_host});
  commands.push_back({"host invite",
                      "Print a line with which one more machine can join.",
                      {kCount, kValidFor},
                      "sudo redoubt host invite --count 3",
                      with_session(invite)});
  commands.push_back({"host join", "Make this machine a host of a fleet.",
                      before_host_options({required(text("member", "The address of any host of the fleet.")),
                                           text("token", "From `host init` or `host invite`. Or give --token-file.")}),
                      "sudo redoubt host join 10.0.0.1 rdj_... --zone b", join_host});
  commands.push_back({"host update", "Change what this machine was set up with, and restart its services if need be.",
                      before_host_options({flag("--force", "Go ahead though writes may stop, or keys be evicted.")}),
                      "sudo redoubt host update --address 10.0.0.7", update_host});
}

}  // namespace redoubt::cli
