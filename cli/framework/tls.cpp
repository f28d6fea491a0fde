#include "cli/framework/tls.h"

#include <cstdlib>

#include "cli/framework/local_host.h"
#include "common/tls/context.h"

namespace redoubt::cli {
namespace {

Result<std::shared_ptr<const tls::Context>, Failure> load_for_dialling(tls::Options options) {
  auto context = tls::Context::load(std::move(options), tls::Context::Use::kDialling);
  if (!context) return Failure(Exit::kUsage, context.error().message);
  return context.take();
}

}  // namespace

Result<std::shared_ptr<const tls::Context>, Failure> load_tls(const Arguments& arguments) {
  const auto given = [&](std::string_view option, const char* variable) -> std::string {
    const char* from_environment = std::getenv(variable);
    return arguments.has(option) || from_environment == nullptr ? arguments.text(option) : from_environment;
  };
  tls::Options options{.own = {given("--cert", "REDOUBT_CERT"), given("--key", "REDOUBT_KEY")},
                       .ca_cert_file = given("--cacert", "REDOUBT_CACERT")};
  const std::optional<OwnFleet> own = find_own_fleet(arguments);
  if (own && options.ca_cert_file.empty()) options.ca_cert_file = own->authority_file;
  return load_for_dialling(std::move(options));
}

Result<std::shared_ptr<const tls::Context>, Failure> trust_only(const std::string& authority_file) {
  return load_for_dialling({.ca_cert_file = authority_file});
}

}  // namespace redoubt::cli
