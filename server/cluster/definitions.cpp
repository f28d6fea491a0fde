#include "server/cluster/definitions.h"

#include <ranges>

#include "common/resp/writer.h"
#include "server/access/access.h"
#include "server/scripting/scripting.h"
#include "server/search/indexes.h"

namespace redoubt::server {
namespace {

// `line` is as ACL LIST gives it: "user", the name, then rules, none of which holds a space.
std::string encode_user(std::string_view line) {
  std::vector<std::string_view> words{"ACL"};
  for (const auto word : std::views::split(line, ' ')) words.emplace_back(word.begin(), word.end());
  words.at(1) = "SETUSER";
  words.insert(words.begin() + 3, "reset");
  return resp::encode_request(words);
}

}  // namespace

std::string encode_definitions(Server& server) {
  Scripting& scripting = server.get<Scripting>();
  std::string commands;
  for (const std::string& text : scripting.libraries.texts()) {
    commands += resp::encode_request({"FUNCTION", "LOAD", "REPLACE", text});
  }
  for (const std::string& text : scripting.scripts().texts())
    commands += resp::encode_request({"SCRIPT", "LOAD", text});
  const std::string users = server.get<Access>().describe_users();
  for (const auto line : std::views::split(users, '\n')) {
    if (!line.empty()) commands += encode_user({line.begin(), line.end()});
  }
  server.get<Indexes>().rebuild([&](Argv command) { commands += resp::encode_request(command); });
  return commands;
}

}  // namespace redoubt::server
