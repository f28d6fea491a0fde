// What a group remembers of its proxies' sessions. No clock, socket or disk.
// Every change is a note. The primary makes it and puts it in the stream, and replicas and the AOF apply the same note.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/buffer_memory.h"
#include "common/base/result.h"
#include "common/base/time.h"
#include "server/fleet/proxies/reply_log.h"

namespace redoubt::server {

class Client;

using SessionId = std::array<char, 16>;
std::optional<SessionId> parse_session_id(std::string_view hex);

struct Session {
  SessionId id{};
  buffer::String user;
  ReplyLog replies;  // They end with the last request on record, even once all are forgotten.

  std::uint64_t last() const { return replies.end() - 1; }

  // Only on the primary, for as long as it is one.
  std::uint64_t link = 0;          // The highest that has resumed it.
  Client* client = nullptr;        // That link's, while it is open.
  std::optional<Instant> left_at;  // When it was first seen with no client.
  bool is_listed = true;
};

class SessionTable {
 public:
  using Sessions = buffer::Map<SessionId, std::shared_ptr<Session>>;

  const Sessions& sessions() const { return sessions_; }
  std::size_t reply_bytes() const { return reply_bytes_; }
  std::shared_ptr<Session> find(const SessionId& id) const;

  // Each returns its note, which lasts until the next call.
  std::string_view open(const SessionId& id, std::string_view user);
  std::string_view record(Session& session, const ReplyLog& replies);
  std::string_view end(Session& session);
  // It needs no note of its own: the next that record() makes says so too.
  void forget_through(Session& session, std::uint64_t number);
  std::string_view note_forgotten(const Session& session);

  bool apply(std::string_view note);       // False if it is no note about a session.
  std::vector<std::string> notes() const;  // They make this table from an empty one.
  void clear();

 private:
  void extend(Session& session, std::uint64_t first, std::string_view packed);
  void erase(Session& session);

  Sessions sessions_;
  std::size_t reply_bytes_ = 0;
  ByteBuffer note_;
};

// What a proxy claims when it resumes a session.
struct Resumption {
  std::string_view user;
  std::uint64_t link = 0;
  std::uint64_t last_write = 0;  // The last request that it was told is on record.
  std::uint64_t answered = 0;    // It has the replies up to this one.
};

// Passes only if the replies after `answered` are exactly those of the requests that have run. `session` may be null.
Status check_resumption(const Session* session, const Resumption& claim);

}  // namespace redoubt::server
