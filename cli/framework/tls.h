#pragma once

#include <memory>

#include "cli/framework/command.h"

namespace redoubt::tls {
class Context;
}

namespace redoubt::cli {

// From --cacert, --cert and --key, or the environment.
Result<std::shared_ptr<const tls::Context>, Failure> load_tls(const Arguments& arguments);

}  // namespace redoubt::cli
