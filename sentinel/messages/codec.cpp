#include "sentinel/messages/codec.h"

#include "common/topology/json.h"

namespace redoubt::sentinel {

std::string encode(const PeerMessage& message) { return json::encode(message); }
std::string encode(const JournalRecord& record) { return json::encode(record); }
std::string encode(const Topology& topology) { return json::encode(topology); }

Result<PeerMessage> decode_peer_message(std::string_view text) { return json::decode<PeerMessage>(text); }
Result<JournalRecord> decode_record(std::string_view text) { return json::decode<JournalRecord>(text); }

Result<Topology> decode_topology(std::string_view text) {
  return patched({}, {.changed = TRY(json::decode<Topology>(text))});
}

}  // namespace redoubt::sentinel
