#include <algorithm>
#include <boost/json/serialize.hpp>

#include "cli/certs/authority.h"
#include "cli/commands/commands.h"
#include "cli/framework/api.h"
#include "cli/framework/output.h"

namespace redoubt::cli {
namespace {

Result<std::vector<CertificateRequest>, Failure> requests_of(const Arguments& arguments) {
  std::vector<CertificateRequest> requests = trial_requests();
  if (arguments.has("--name")) requests = {{.name = arguments.text("--name")}};
  if (arguments.has("--host")) requests.front().hosts = arguments.texts("--host");
  for (CertificateRequest& request : requests) {
    request.days =
        static_cast<int>(std::min<std::int64_t>(arguments.integer("--days").value_or(request.days), INT32_MAX));
    if (const Status usable = check_request(request); !usable) return Failure(Exit::kUsage, usable.error().message);
  }
  return requests;
}

Result<json::array> make_files(const std::string& directory, const std::vector<CertificateRequest>& requests) {
  json::array made;
  const auto note = [&](const std::string& name, std::string_view use, const std::vector<std::string>& hosts) {
    const std::string stem = directory + "/" + name;
    made.push_back(json::object{{"certificate", stem + ".crt"},
                                {"key", stem + ".key"},
                                {"use", use},
                                {"hosts", json::array(hosts.begin(), hosts.end())}});
  };
  if (TRY(ensure_authority(directory))) note("ca", "authority", {});
  for (const CertificateRequest& request : requests) {
    TRY(issue_certificate(directory, request));
    note(request.name, request.hosts.empty() ? "client" : "server and client", request.hosts);
  }
  return made;
}

Outcome make_certs(const Arguments& arguments) {
  const Result<json::array> made = make_files(arguments.text("directory"), TRY(requests_of(arguments)));
  if (!made) return Failure(made.error());
  if (arguments.has("--json")) {
    fmt::print("{}\n", json::serialize(*made));
  } else {
    print_table(*made, {{"CERTIFICATE", "certificate"}, {"KEY", "key"}, {"USE", "use"}, {"HOSTS", "hosts", as_words}});
  }
  return {};
}

}  // namespace

void add_certs_command(Commands& commands) {
  commands.push_back(
      {"certs",
       "Make a certificate authority for a trial of TLS, and certificates signed by it.",
       {required(text("directory", "Where the files go. An authority that is already there is kept.")),
        texts("--host",
              "A name or IP address that the server is dialled by; may be repeated. The default is loopback."),
        text("--name", "Make only NAME.crt, in place of redoubt.crt and client.crt. Without --host it is a client's."),
        integer("--days", "How long the certificates last. The default is 365.")},
       "redoubt certs tls --host db1.internal --host 10.0.0.1",
       make_certs});
}

}  // namespace redoubt::cli
