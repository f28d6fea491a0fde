#include "cli/framework/local_host.h"

#include <cstdlib>
#include <filesystem>

#include "common/base/files.h"
#include "common/config/statement.h"

namespace redoubt::cli {
namespace {

std::string password_in(const std::string& path) {
  const Result<std::string> text = read_file(path);
  const Result<config::Statements> statements = text ? config::parse_conf(*text, path) : text.error();
  if (!statements) return "";
  std::string password;
  for (const config::Statement& statement : *statements) {
    if (statement.name == "requirepass" && statement.words.size() == 1) password = statement.words.front();
  }
  return password;
}

}  // namespace

Folders Folders::of_this_machine() {
  const char* given = std::getenv("REDOUBT_ROOT");
  std::string root = given == nullptr || *given == '\0' ? "" : std::filesystem::absolute(given).string();
  while (root.ends_with('/')) root.pop_back();
  return {root};
}

std::string api_url(const setup::HostSettings& settings) {
  return "https://" + net::to_string({settings.address, setup::kApiPort});
}

std::optional<OwnFleet> find_own_fleet(const Arguments& arguments) {
  if (arguments.has("--url") || std::getenv("REDOUBT_URL") != nullptr) return std::nullopt;
  const Folders folders = Folders::of_this_machine();
  const Result<setup::HostRecord> record = load_record(folders.host());
  if (!record) return std::nullopt;
  return OwnFleet{api_url(record->settings), folders.host().authority(), folders.admin_token(),
                  password_in(folders.host().login())};
}

}  // namespace redoubt::cli
