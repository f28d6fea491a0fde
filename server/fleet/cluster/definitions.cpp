#include "server/fleet/cluster/definitions.h"

#include <utility>

#include "common/resp/writer.h"
#include "server/features/scripting/scripting.h"
#include "server/features/search/indexes.h"
#include "server/fleet/users/shared_users.h"

namespace redoubt::server {

namespace {

std::string encode_definitions(Server& server) {
  Scripting& scripting = server.get<Scripting>();
  std::string commands;
  for (const std::string& text : scripting.libraries.texts()) {
    commands += resp::encode_request({"FUNCTION", "LOAD", "REPLACE", text});
  }
  for (const std::string& text : scripting.scripts().texts())
    commands += resp::encode_request({"SCRIPT", "LOAD", text});
  // The users travel by themselves too, but must be there before the first slot is.
  commands += resp::encode_request({"PING", server.get<SharedUsers>().note()});
  server.get<Indexes>().rebuild([&](Argv command) { commands += resp::encode_request(command); });
  return commands;
}

}  // namespace

std::string SharedDefinitions::take_changes(Server& server) {
  std::string commands = encode_definitions(server);
  if (commands == commands_) return {};
  commands_ = commands;

  std::string removals;
  const auto& libraries = server.get<Scripting>().libraries.all();
  for (const auto& [name, text] : std::exchange(libraries_, {})) {
    const auto kept = libraries.find(name);
    if (kept != libraries.end() && kept->second->text == text) continue;
    // A client may have deleted it there too, and deleting it twice would fail.
    removals += resp::encode_request({"FUNCTION", "LOAD", "REPLACE", text});
    removals += resp::encode_request({"FUNCTION", "DELETE", name});
  }
  for (const auto& [name, library] : libraries) libraries_[name] = library->text;

  const Indexes::ByName& indexes = server.get<Indexes>().all();
  for (const std::string& name : std::exchange(indexes_, {})) {
    if (!indexes.contains(name)) removals += resp::encode_request({"PING", Indexes::note_of_drop(name)});
  }
  for (const auto& [name, index] : indexes) indexes_.push_back(name);
  return removals + commands;
}

}  // namespace redoubt::server
