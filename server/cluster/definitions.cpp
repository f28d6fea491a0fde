#include "server/cluster/definitions.h"

#include "common/resp/writer.h"
#include "server/access/shared_users.h"
#include "server/scripting/scripting.h"
#include "server/search/indexes.h"

namespace redoubt::server {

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

}  // namespace redoubt::server
