#include "server/fleet/proxies/session_table.h"

#include <algorithm>
#include <boost/algorithm/hex.hpp>

#include "common/tunnel/orders.h"
#include "common/tunnel/varint.h"

namespace redoubt::server {
namespace {

// A note is this prefix, a kind, the session's id, and:
//   kOpen     the user's name;
//   kReplies  the first number that is still kept, the number of the first reply here, and the packed replies;
//   kEnd      nothing.
constexpr std::string_view kSessionPrefix = "rs:";
enum class NoteKind : char { kOpen = 'o', kReplies = 'r', kEnd = 'e' };

void begin_note(ByteBuffer& note, NoteKind kind, const SessionId& id) {
  note.clear();
  const char tag = static_cast<char>(kind);
  note.append(kSessionPrefix);
  note.append({&tag, 1});
  note.append({id.data(), id.size()});
}

std::string_view open_note(ByteBuffer& note, const Session& session) {
  begin_note(note, NoteKind::kOpen, session.id);
  note.append(session.user);
  return note.view();
}

std::string_view replies_note(ByteBuffer& note, const Session& session, std::uint64_t first, std::string_view packed) {
  begin_note(note, NoteKind::kReplies, session.id);
  tunnel::put_varint(note, session.replies.first());
  tunnel::put_varint(note, first);
  note.append(packed);
  return note.view();
}

}  // namespace

std::optional<SessionId> parse_session_id(std::string_view hex) {
  static_assert(2 * sizeof(SessionId) == tunnel::kSessionIdDigits);
  const auto is_digit = [](unsigned char c) { return std::isxdigit(c) != 0; };
  if (hex.size() != tunnel::kSessionIdDigits || !std::ranges::all_of(hex, is_digit)) return std::nullopt;
  SessionId id;
  boost::algorithm::unhex(hex.begin(), hex.end(), id.data());
  return id;
}

std::shared_ptr<Session> SessionTable::find(const SessionId& id) const {
  const auto found = sessions_.find(id);
  return found == sessions_.end() ? nullptr : found->second;
}

std::string_view SessionTable::open(const SessionId& id, std::string_view user) {
  if (const auto old = find(id)) erase(*old);
  Session& session = *(sessions_[id] = std::allocate_shared<Session>(buffer::Allocator<Session>()));
  session.id = id;
  session.user = user;
  return open_note(note_, session);
}

std::string_view SessionTable::record(Session& session, const ReplyLog& replies) {
  extend(session, replies.first(), replies.packed());
  return replies_note(note_, session, replies.first(), replies.packed());
}

std::string_view SessionTable::end(Session& session) {
  begin_note(note_, NoteKind::kEnd, session.id);
  erase(session);
  return note_.view();
}

void SessionTable::forget_through(Session& session, std::uint64_t number) {
  const std::size_t before = session.replies.bytes();
  session.replies.forget_through(number);
  if (session.is_listed) reply_bytes_ -= before - session.replies.bytes();
}

std::string_view SessionTable::note_forgotten(const Session& session) {
  return replies_note(note_, session, session.replies.end(), {});
}

void SessionTable::extend(Session& session, std::uint64_t first, std::string_view packed) {
  const std::size_t before = session.replies.bytes();
  session.replies.add_packed(first, packed);
  if (session.is_listed) reply_bytes_ += session.replies.bytes() - before;
}

void SessionTable::erase(Session& session) {
  if (!std::exchange(session.is_listed, false)) return;
  reply_bytes_ -= session.replies.bytes();
  sessions_.erase(SessionId(session.id));
}

bool SessionTable::apply(std::string_view note) {
  SessionId id;
  if (!note.starts_with(kSessionPrefix) || note.size() < kSessionPrefix.size() + 1 + id.size()) return false;
  const NoteKind kind{note[kSessionPrefix.size()]};
  note.remove_prefix(kSessionPrefix.size() + 1);
  note.remove_prefix(note.copy(id.data(), id.size()));
  if (kind == NoteKind::kOpen) {
    open(id, note);
    return true;
  }
  const auto found = sessions_.find(id);
  if (found == sessions_.end()) return true;
  Session& session = *found->second;
  const std::optional<std::uint64_t> kept_from = tunnel::take_varint(note);
  const std::optional<std::uint64_t> first = tunnel::take_varint(note);
  if (kind == NoteKind::kReplies && kept_from > 0U && first > 0U) {
    extend(session, *first, note);
    forget_through(session, *kept_from - 1);
  } else {
    erase(session);  // With a note that is not understood too: the proxy must then not be told that it is whole.
  }
  return true;
}

std::vector<std::string> SessionTable::notes() const {
  std::vector<std::string> all;
  ByteBuffer note;
  for (const auto& [id, session] : sessions_) {
    all.emplace_back(open_note(note, *session));
    all.emplace_back(replies_note(note, *session, session->replies.first(), session->replies.packed()));
  }
  return all;
}

void SessionTable::clear() {
  for (const auto& [id, session] : sessions_) session->is_listed = false;
  sessions_.clear();
  reply_bytes_ = 0;
}

Status check_resumption(const Session* session, const Resumption& claim) {
  if (session == nullptr || session->user != claim.user) return error("ERR the group does not know the session");
  if (claim.link <= session->link) return error("ERR a later link has resumed the session");
  const std::uint64_t last = session->last();
  if (last <= claim.answered) {
    return last == claim.last_write ? Status() : error("ERR the group has lost a write that was answered");
  }
  bool is_whole = session->replies.first() <= claim.answered + 1;
  session->replies.for_each(
      [&](std::uint64_t number, std::string_view reply) { is_whole &= number <= claim.answered || !reply.empty(); });
  return is_whole ? Status() : error("ERR the group has not kept a reply");
}

}  // namespace redoubt::server
