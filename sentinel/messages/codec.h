// The JSON that sentinels send to each other and keep in their stores.
#pragma once

#include "sentinel/messages/peer_messages.h"

namespace redoubt::sentinel {

std::string encode(const PeerMessage& message);
std::string encode(const JournalRecord& record);
std::string encode(const Topology& topology);

// Each fails on a stored state with a field that encode() would not write back.
Result<PeerMessage> decode_peer_message(std::string_view text);
Result<JournalRecord> decode_record(std::string_view text);
Result<Topology> decode_topology(std::string_view text);

}  // namespace redoubt::sentinel
