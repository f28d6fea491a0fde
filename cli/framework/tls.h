#pragma once

#include <memory>

#include "cli/framework/command.h"

namespace redoubt::tls {
class Context;
}

namespace redoubt::cli {

// From --cacert, --cert and --key, the environment, or this host's own fleet.
Result<std::shared_ptr<const tls::Context>, Failure> load_tls(const Arguments& arguments);
Result<std::shared_ptr<const tls::Context>, Failure> trust_only(const std::string& authority_file);

}  // namespace redoubt::cli
