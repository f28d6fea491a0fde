#include "server/cluster/definitions.h"

#include <ranges>

#include "common/resp/value.h"
#include "server/core/client.h"
#include "server/core/dispatcher.h"
#include "server/core/server.h"
#include "server/scripting/scripting.h"

namespace redoubt::server {
namespace {

constexpr std::string_view kAcl = "ACL";

resp::Value ask(Server& server, std::initializer_list<std::string_view> command) {
  Client client(server, Origin::kStream);
  server.dispatcher().execute(client, Argv(command));
  std::string_view reply = client.output().view();
  return resp::take_value(reply).take().value();
}

// `line` is as ACL LIST gives it: "user", the name, then rules, none of which holds a space.
std::string encode_user(std::string_view line) {
  std::vector<std::string_view> words{kAcl};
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
  for (const resp::Value& user : ask(server, {kAcl, "LIST"}).items) commands += encode_user(user.text);
  return commands;
}

}  // namespace redoubt::server
