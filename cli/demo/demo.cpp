#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/demo/failover_show.h"
#include "cli/framework/session.h"

namespace redoubt::cli {

namespace {

// Each has a sentinel, and a node of every group.
std::vector<Pretence> demo_sites(bool as_cluster) {
  if (!as_cluster) return std::vector<Pretence>(3);
  return {{"host-1", "a"}, {"host-2", "b"}, {"host-3", "c"}};
}

// Yields the first group's name.
Result<std::string, Failure> populate(LocalFleet& fleet, bool as_cluster) {
  const json::array names = as_cluster ? json::array{"shard-1", "shard-2", "shard-3"} : json::array{"demo"};
  std::vector<Pretence> sites = demo_sites(as_cluster);
  for (const json::value& name : names) {
    TRY(fleet.add_group(text_of(name), sites));
    std::ranges::rotate(sites, sites.begin() + 1);  // So that each host has one primary.
  }
  if (as_cluster) {
    TRY(fleet.api().send({"POST", "/clusters", {{"name", "demo"}, {"groups", names}}}));
    TRY(fleet.add_spare({"host-4", "a"}));
  }
  return text_of(names.front());
}

Outcome show_failover(const Session& session, LocalFleet& fleet, const std::string& group, const net::Address& proxy) {
  session.say("Writing through the proxy with no retries, and killing the primary with SIGKILL...");
  const Result<FailoverResult> result = write_through_failover(fleet, group, proxy);
  if (!result) return Failure(result.error());
  const json::object shown{{"old_primary", net::to_string(result->old_primary)},
                           {"new_primary", net::to_string(result->new_primary)},
                           {"acknowledged", result->acknowledged},
                           {"gap_ms", std::chrono::duration<double, std::milli>(result->longest_gap).count()},
                           {"errors", result->errors},
                           {"reconnects", result->reconnects},
                           {"duplicates", result->duplicates},
                           {"lost", result->lost}};
  session.show(shown, [](const json::value& figures) {
    print_line(fmt::format("{} took over from {}.", field(figures, "new_primary"), field(figures, "old_primary")));
    print_line(fmt::format("Longest gap between acknowledged writes: {} ms", field(figures, "gap_ms")));
    print_line("Errors: " + field(figures, "errors"));
    print_line("Reconnects: " + field(figures, "reconnects"));
    print_line("Duplicated writes: " + field(figures, "duplicates"));
    print_line(fmt::format("Lost writes: {} of {}", field(figures, "lost"), field(figures, "acknowledged")));
  });
  const bool was_invisible = result->errors == 0 && result->duplicates == 0 && result->lost == 0;
  return was_invisible ? Outcome() : Failure(Exit::kFailed, "");
}

Outcome show_and_wait(const Session& session, const LocalFleet& fleet, const std::string& group,
                      const net::Address& proxy) {
  const net::Address primary =
      net::parse_address(field(TRY(session.api.get(path_to("/groups", group))), "primary")).take();
  json::array sentinels;
  for (const net::Address& sentinel : fleet.sentinels()) sentinels.emplace_back(net::to_string(sentinel));
  json::object shown{{"url", fleet.url()},
                     {"login_link", fmt::format("{}/#token={}", fleet.url(), fleet.token())},
                     {"token_file", fleet.directory() + "/admin.token"},
                     {"group", group},
                     {"proxy", net::to_string(proxy)},
                     {"primary", net::to_string(primary)},
                     {"sentinels", sentinels}};
  std::string trust;
  std::string client_flags;
  if (session.arguments.has("--tls")) {
    shown["ca_cert_file"] = fleet.tls_file("ca.crt");
    shown["client_cert_file"] = fleet.tls_file("client.crt");
    shown["client_key_file"] = fleet.tls_file("client.key");
    trust = " --cacert " + fleet.tls_file("ca.crt");
    client_flags =
        fmt::format(" --tls{} --cert {} --key {}", trust, fleet.tls_file("client.crt"), fleet.tls_file("client.key"));
  }
  session.show(shown, [&](const json::value& facts) {
    print_line();
    print_line("  Web UI        " + field(facts, "login_link"));
    if (!trust.empty()) print_line("                The browser will warn: it does not know this trial's authority.");
    print_line(fmt::format("  Proxy         {} (for any Redis client, through any failover)", field(facts, "proxy")));
    print_line(fmt::format("  Connect       redis-cli{} -p {}", client_flags, proxy.port));
    print_line(fmt::format("  No proxy      redis-cli{}{} -p {}", session.arguments.has("--cluster") ? " -c" : "",
                           client_flags, primary.port));
    print_line(fmt::format("  Sentinels     {} (group {})", as_words(facts.at("sentinels")), group));
    print_line(fmt::format("  Command line  redoubt --url {}{} --token-file {} status", fleet.url(), trust,
                           field(facts, "token_file")));
    print_line(fmt::format("  Failover      kill -9 {}", fleet.process_of(primary)));
    print_line();
    print_line("Press Ctrl-C to stop it all and remove its files.");
  });
  while (!interrupted(std::chrono::hours(1))) {
  }
  return {};
}

Outcome run(const Arguments& arguments, LocalFleet& fleet) {
  const bool as_cluster = arguments.has("--cluster");
  TRY(fleet.start(demo_sites(as_cluster)));
  const Session session(arguments, fleet.api());
  const std::string group = TRY(populate(fleet, as_cluster));
  const Result<net::Address> proxy = fleet.start_proxy("demo");
  if (!proxy) return Failure(proxy.error());
  session.say(fmt::format("Three sentinels, the cluster daemon, a proxy and {} of three nodes are running.",
                          as_cluster ? "a cluster of three groups" : "a group"));
  if (as_cluster) session.say("They pose as three hosts in zones a, b and c. A fourth host, in zone a, has a spare.");
  return arguments.has("--failover") ? show_failover(session, fleet, group, *proxy)
                                     : show_and_wait(session, fleet, group, *proxy);
}

Outcome demo(const Arguments& arguments) {
  if (arguments.has("--cluster") && arguments.has("--failover"))
    return Failure(Exit::kUsage, "choose one of --cluster and --failover");
  LocalFleet fleet(arguments.has("--tls"));
  const Outcome outcome = run(arguments, fleet);
  if (outcome || interrupted()) return {};
  fleet.keep_files();
  fmt::print(stderr, "The logs are in {}\n", fleet.directory());
  return outcome;
}

}  // namespace

void add_demo_command(Commands& commands) {
  commands.push_back(
      {"demo",
       "Run a whole fleet on this machine, until Ctrl-C.",
       {flag("--failover", "Write through the proxy, kill the primary, count errors, duplicates and losses, and stop."),
        flag("--cluster", "Start a cluster of three groups in three zones, and a spare, instead of one group."),
        flag("--tls", "Use TLS on every link, with certificates made for this run.")},
       "redoubt demo --failover",
       demo});
}

}  // namespace redoubt::cli
