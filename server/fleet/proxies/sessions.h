// The node's table of sessions: it replicates the changes, keeps the table within its bounds, and ends what is left.
#pragma once

#include <memory>

#include "common/base/clock.h"
#include "server/fleet/proxies/session_table.h"

namespace redoubt::server {

class Dispatcher;
class Effects;
class Membership;
class Ticker;
struct KeyspaceContext;
struct Registry;

class Sessions {
 public:
  static constexpr std::size_t kMostSessions = 100'000;
  static constexpr std::size_t kMostSessionBytes = 4 << 20;  // Beyond it, a session's requests wait.
  static constexpr std::size_t kLongestReply = 16 << 20;
  // Beyond this in all, each session runs one request at a time, and keeps only short replies.
  static constexpr std::size_t kMostBytes = 256 << 20;
  static constexpr std::size_t kLongestReplyWhenCrowded = 4096;
  // How long a session lasts with no link. The second is for when there are too many, or they hold too much.
  static constexpr Seconds kLifetime{600};
  static constexpr Seconds kLifetimeWhenCrowded{10};

  Sessions(Registry& registry, const Clock& clock, Ticker& ticker, const KeyspaceContext& keyspace,
           Dispatcher& dispatcher, Effects& effects, Membership& membership);

  SessionTable& table() { return table_; }

  // These two are for a running command, whose effects the note joins.
  Result<std::shared_ptr<Session>> open(const SessionId& id, std::string_view user);
  void record(Session& session, const ReplyLog& replies);
  // These reach the stream with a later tick.
  void replicate_forgetting(const std::shared_ptr<Session>& session);
  void end(const std::shared_ptr<Session>& session);

  bool has_room(std::size_t bytes_of_session) const {
    return bytes_of_session < (holds_too_much() ? 1 : kMostSessionBytes);
  }
  bool may_keep(std::size_t reply_bytes) const {
    return reply_bytes <= (holds_too_much() ? kLongestReplyWhenCrowded : kLongestReply);
  }

 private:
  bool holds_too_much() const { return table_.reply_bytes() > kMostBytes; }
  void tick();
  void sweep();

  const Clock& clock_;
  const KeyspaceContext& keyspace_;
  Dispatcher& dispatcher_;
  Effects& effects_;
  const Membership& membership_;
  SessionTable table_;
  SessionTable::Sessions to_end_;
  SessionTable::Sessions to_trim_;
  SessionId swept_to_{};
};

}  // namespace redoubt::server
