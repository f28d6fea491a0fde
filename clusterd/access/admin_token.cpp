#include "clusterd/access/admin_token.h"

#include <unistd.h>

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/random.h"
#include "common/config/command_line.h"

namespace redoubt::clusterd {

Result<std::string> load_admin_token(const std::string& configured_file, const std::string& directory) {
  constexpr const char* kVariable = "REDOUBT_ADMIN_TOKEN";
  std::string token = TRY(config::read_secret(kVariable, configured_file));
  if (!token.empty()) return token;
  const std::string path = directory + "/admin.token";
  if (::access(path.c_str(), F_OK) != 0) {
    TRY(prepare_directory(directory));
    TRY(replace_file(path, "rdt_" + random_hex(48) + "\n", 0600));
  }
  token = TRY(config::read_secret(kVariable, path));
  log::info("The admin token is in {}", path);
  return token;
}

}  // namespace redoubt::clusterd
