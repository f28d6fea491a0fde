// The JSON that sentinels send to each other and keep in their stores.
#pragma once

#include "sentinel/messages/peer_messages.h"

namespace redoubt::sentinel {

std::string encode(const PeerMessage& message);
std::string encode(const JournalRecord& record);
std::string encode(const KeyRecord& record);
std::string encode(const Topology& topology);
template <typename Row>  // Of one of the topology's tables.
std::string encode_row(const Row& row);

// Each fails on a stored state with a field that encode() would not write back.
Result<PeerMessage> decode_peer_message(std::string_view text);
Result<JournalRecord> decode_record(std::string_view text);
Result<KeyRecord> decode_key_record(std::string_view text);
Result<Topology> decode_topology(std::string_view text);
template <typename Row>
Result<Row> decode_row(std::string_view text);

}  // namespace redoubt::sentinel
