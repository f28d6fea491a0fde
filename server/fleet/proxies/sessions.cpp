#include "server/fleet/proxies/sessions.h"

#include "server/data/keyspace/context.h"
#include "server/engine/dispatcher.h"
#include "server/engine/effects.h"
#include "server/engine/registry.h"
#include "server/engine/ticker.h"
#include "server/fleet/membership/membership.h"

namespace redoubt::server {

Sessions::Sessions(Registry& registry, const Clock& clock, Ticker& ticker, const KeyspaceContext& keyspace,
                   Dispatcher& dispatcher, Effects& effects, Membership& membership)
    : clock_(clock), keyspace_(keyspace), dispatcher_(dispatcher), effects_(effects), membership_(membership) {
  registry.definitions.add(
      {.field = "redoubt-session",
       .moves_with_slots = false,
       .texts = [this] { return table_.notes(); },
       .prepare_restore = restoring_with([this](std::span<const std::string> notes) {
         table_.clear();
         for (const std::string& note : notes) table_.apply(note);
       }),
       .command_for = [](const std::string& note) { return std::vector<std::string>{"PING", note}; }});
  registry.definitions.add_note_reader([this](std::string_view note) { return table_.apply(note); });
  registry.info.add("Clients", [this](InfoWriter& info) {
    info.field("proxy_sessions", table_.sessions().size());
    info.field("proxy_session_bytes", table_.reply_bytes());
  });
  ticker.tick.connect([this] { tick(); });
  membership.role_ending.connect([this] {
    to_end_.clear();
    to_trim_.clear();
    for (const auto& [id, session] : table_.sessions()) session->left_at.reset();
  });
}

Result<std::shared_ptr<Session>> Sessions::open(const SessionId& id, std::string_view user) {
  if (table_.find(id)) return error("ERR the session has been opened before");
  if (table_.sessions().size() >= kMostSessions) return error("TRYAGAIN the group has {} sessions", kMostSessions);
  effects_.add_note(table_.open(id, user));
  return table_.find(id);
}

void Sessions::record(Session& session, const ReplyLog& replies) { effects_.add_note(table_.record(session, replies)); }

void Sessions::replicate_forgetting(const std::shared_ptr<Session>& session) { to_trim_[session->id] = session; }

void Sessions::end(const std::shared_ptr<Session>& session) {
  session->link = UINT64_MAX;
  table_.forget_through(*session, session->last());
  to_end_[session->id] = session;
}

void Sessions::tick() {
  if (table_.sessions().empty() || !membership_.role().is_primary() || !keyspace_.may_drop()) return;
  sweep();
  if (to_end_.empty() && to_trim_.empty()) return;
  dispatcher_.run_chore([&] {
    for (const auto& [id, session] : std::exchange(to_end_, {})) {
      if (session->is_listed) effects_.add_note(table_.end(*session));
    }
    for (const auto& [id, session] : std::exchange(to_trim_, {})) {
      if (session->is_listed) effects_.add_note(table_.note_forgotten(*session));
    }
  });
}

void Sessions::sweep() {
  constexpr int kSessionsPerTick = 2000;
  const Instant now = clock_.now();
  const bool is_full = table_.sessions().size() >= kMostSessions;
  auto at = table_.sessions().lower_bound(swept_to_);
  for (int left = kSessionsPerTick; left > 0 && at != table_.sessions().end(); --left, ++at) {
    Session& session = *at->second;
    if (session.client != nullptr) continue;
    if (!session.left_at) session.left_at = now;
    const bool is_in_the_way = is_full || (holds_too_much() && session.replies.bytes() > kLongestReplyWhenCrowded);
    if (now - *session.left_at > (is_in_the_way ? kLifetimeWhenCrowded : kLifetime)) end(at->second);
  }
  swept_to_ = at == table_.sessions().end() ? SessionId{} : at->first;
}

}  // namespace redoubt::server
