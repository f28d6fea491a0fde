#include "sentinel/messages/codec.h"

#include "common/topology/json.h"

namespace redoubt::sentinel {
namespace {

Status check_nothing_dropped(const SkippedFields& skipped) {
  if (skipped.names.empty()) return {};
  return error("a newer release has stored the field {}, which this sentinel would drop: upgrade it",
               skipped.names.front());
}

template <typename T>
Result<T> decode_whole(std::string_view text) {
  SkippedFields skipped;
  T value = TRY(json::decode<T>(text, skipped));
  TRY(check_nothing_dropped(skipped));
  return value;
}

}  // namespace

std::string encode(const PeerMessage& message) { return json::encode(message); }
std::string encode(const JournalRecord& record) { return json::encode(record); }
std::string encode(const KeyRecord& record) { return json::encode(record); }
std::string encode(const Topology& topology) { return json::encode(topology); }

Result<PeerMessage> decode_peer_message(std::string_view text) {
  SkippedFields skipped;
  PeerMessage message = TRY(json::decode<PeerMessage>(text, skipped));
  const bool holds_state = std::holds_alternative<Promise>(message) || std::holds_alternative<Accept>(message) ||
                           std::holds_alternative<Snapshot>(message);
  if (holds_state) TRY(check_nothing_dropped(skipped));
  return message;
}

Result<JournalRecord> decode_record(std::string_view text) { return decode_whole<JournalRecord>(text); }

Result<KeyRecord> decode_key_record(std::string_view text) { return decode_whole<KeyRecord>(text); }

Result<Topology> decode_topology(std::string_view text) {
  return patched({}, {.changed = TRY(decode_whole<Topology>(text))});
}

template <typename Row>
std::string encode_row(const Row& row) {
  return json::encode(row);
}

template <typename Row>
Result<Row> decode_row(std::string_view text) {
  return decode_whole<Row>(text);
}

template std::string encode_row(const Group&);
template std::string encode_row(const Cluster&);
template std::string encode_row(const Job&);
template std::string encode_row(const Event&);
template Result<Group> decode_row(std::string_view);
template Result<Cluster> decode_row(std::string_view);
template Result<Job> decode_row(std::string_view);
template Result<Event> decode_row(std::string_view);

}  // namespace redoubt::sentinel
