#include "cli/framework/tls.h"

#include <cstdlib>

#include "common/tls/context.h"

namespace redoubt::cli {

Result<std::shared_ptr<const tls::Context>, Failure> load_tls(const Arguments& arguments) {
  const auto given = [&](std::string_view option, const char* variable) -> std::string {
    const char* from_environment = std::getenv(variable);
    return arguments.has(option) || from_environment == nullptr ? arguments.text(option) : from_environment;
  };
  auto context = tls::Context::load({.own = {given("--cert", "REDOUBT_CERT"), given("--key", "REDOUBT_KEY")},
                                     .ca_cert_file = given("--cacert", "REDOUBT_CACERT")},
                                    tls::Context::Use::kDialling);
  if (!context) return Failure(Exit::kUsage, context.error().message);
  return context.take();
}

}  // namespace redoubt::cli
