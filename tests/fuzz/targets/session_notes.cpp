// The notes about a proxy's sessions, a line each. A copy made from the table's own notes must be the same.
#include "common/base/split.h"
#include "server/fleet/proxies/session_table.h"
#include "tests/fuzz/target.h"

namespace redoubt::fuzz {

std::vector<std::string> seeds() {
  server::SessionTable table;
  server::ReplyLog replies;
  replies.add(1, ":1");
  replies.add(2, "");
  const server::SessionId id{'s'};
  std::string notes = std::string(table.open(id, "user")) + '\n';
  const std::shared_ptr<server::Session> session = table.find(id);
  notes += std::string(table.record(*session, replies)) + '\n';
  table.forget_through(*session, 1);
  notes += table.note_forgotten(*session);
  return {notes, notes + '\n' + std::string(table.end(*session))};
}

bool run(std::string_view input) {
  server::SessionTable table;
  for (const std::string_view note : split(input, '\n')) {
    if (!table.apply(note)) return false;
  }
  std::size_t bytes = 0;
  for (const auto& [id, session] : table.sessions()) {
    bytes += session->replies.bytes();
    const bool is_resumed = check_resumption(session.get(), {session->user, 1, session->last(), session->last()}).ok();
    REDOUBT_CHECK(is_resumed);
  }
  REDOUBT_CHECK(bytes == table.reply_bytes());
  server::SessionTable copy;
  for (const std::string& note : table.notes()) REDOUBT_CHECK(copy.apply(note));
  REDOUBT_CHECK(copy.notes() == table.notes());
  return true;
}

}  // namespace redoubt::fuzz
