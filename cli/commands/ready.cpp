// `ready`: a probe that asks one node or sentinel, and needs no cluster daemon.
#include <boost/json/serialize.hpp>
#include <cstdlib>

#include "cli/commands/commands.h"
#include "cli/framework/local_host.h"
#include "cli/framework/output.h"
#include "cli/framework/tls.h"
#include "common/base/files.h"
#include "common/config/statement.h"
#include "common/os/blocking_client.h"

namespace redoubt::cli {

namespace {

const Option kLogin = text("--login", "A .conf file whose requirepass is the password. Or set REDOUBT_NODE_PASSWORD.");
const Option kOverTls = flag("--tls", "Connect over TLS, with --cacert, --cert and --key.");

// The AUTH command, or nothing.
Result<std::vector<std::string>> login_for(const Arguments& arguments, const std::optional<OwnFleet>& own) {
  std::vector<std::string> login;
  if (!arguments.has(kLogin.name)) {
    const char* password = std::getenv("REDOUBT_NODE_PASSWORD");
    const char* user = std::getenv("REDOUBT_NODE_USER");
    if (own) login = {"AUTH", "default", own->password};
    if (password != nullptr) login = {"AUTH", user != nullptr ? user : "default", password};
    return login;
  }
  const std::string path = arguments.text(kLogin.name);
  for (const config::Statement& statement : TRY(config::parse_conf(TRY(read_file(path)), path))) {
    if (statement.name != "requirepass" || statement.words.size() != 1) continue;
    login = {"AUTH", "default", statement.words[0]};
  }
  if (login.empty()) return error("{} has no requirepass", path);
  return login;
}

Result<std::string, Failure> ask_readiness(const Arguments& arguments) {
  constexpr Seconds kPatience{3};
  const Result<net::Address> address = net::parse_address(arguments.text("address"));
  if (!address) return Failure(Exit::kUsage, address.error().message);
  const std::optional<OwnFleet> own = find_own_fleet(arguments);
  const Result<std::vector<std::string>> login = login_for(arguments, own);
  if (!login) return Failure(Exit::kUsage, login.error().message);
  std::shared_ptr<const tls::Context> tls;
  if (own || arguments.has(kOverTls.name)) tls = TRY(load_tls(arguments));
  Result<os::BlockingClient> client = os::BlockingClient::dial(*address, kPatience, tls.get());
  if (!client) return Failure(Exit::kUnavailable, client.error().message);

  const auto call = [&](const std::vector<std::string>& words) -> Result<std::string, Failure> {
    const std::vector<std::string_view> argv(words.begin(), words.end());
    const Status sent = client->send(argv);
    const Result<resp::Value> reply = sent ? client->receive() : sent.error();
    if (!reply) return Failure(Exit::kUnavailable, reply.error().message);
    if (!reply->is_error()) return reply->text;
    const bool is_denied = words[0] == "AUTH" || reply->text.starts_with("NOAUTH") || reply->text.starts_with("NOPERM");
    return Failure(is_denied ? Exit::kForbidden : Exit::kUnavailable, reply->text);
  };
  if (!login->empty()) TRY(call(*login));
  const std::string info = TRY(call({"INFO", "replication", "sentinel"}));
  constexpr std::string_view kLabel = "readiness:";
  for (const std::string_view line : config::split_lines(info)) {
    if (line.starts_with(kLabel)) return std::string(line.substr(kLabel.size()));
  }
  return Failure(error("{} does not report whether it is ready: it is a stock server, or of an older release",
                       net::to_string(*address)));
}

Outcome probe_readiness(const Arguments& arguments) {
  const std::string answer = TRY(ask_readiness(arguments));
  const bool is_ready = answer == "ready";
  if (arguments.has("--json")) {
    const json::object shown{{"ready", is_ready}, {"reason", is_ready ? json::value() : json::value(answer)}};
    fmt::print("{}\n", json::serialize(shown));
  } else {
    print_line(is_ready ? "Ready." : fmt::format("Not ready: {}.", answer));
  }
  return is_ready ? Outcome() : Failure(Exit::kUnhealthy, "");
}

}  // namespace

void add_ready_command(Commands& commands) {
  commands.push_back({"ready",
                      "Ask a node or sentinel whether it is safe to stop another.",
                      {required(text("address", "Its host:port.")), kLogin, kOverTls},
                      "redoubt ready 127.0.0.1:6379",
                      probe_readiness});
}

}  // namespace redoubt::cli
