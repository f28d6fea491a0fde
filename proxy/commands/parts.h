// A request that spans slots goes out in parts, and their replies become one.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/base/random.h"
#include "common/base/slot_set.h"
#include "proxy/commands/catalog.h"

namespace redoubt::proxy {

struct SlotPart {
  Slot slot{};
  std::string request;                   // In RESP.
  std::vector<std::uint32_t> positions;  // Of its keys, among those of the whole.
};

// For Handling::kSplit and kSplitPairs. Empty if the request can go as it is.
std::vector<SlotPart> split_by_slot(const Command& command, Argv argv);

std::string without_values(const Command& command, Argv argv);  // In RESP, with its values empty.

struct PartReply {
  std::string_view reply;
  std::span<const std::uint32_t> positions;
};

// There is at least one part. The first error among them is the result, but for Merge::kBest.
std::string merge_replies(Merge merge, std::span<const PartReply> parts, resp::Protocol protocol, Random& random);

// The slot at which a SCAN goes on. Nothing if its cursor is bad.
std::optional<Slot> slot_of_scan(Argv argv);
// A node's reply to a SCAN of `range`, with a cursor that goes on to the next slot, whoever owns that.
std::string continue_scan(std::string_view reply, SlotRange range);

}  // namespace redoubt::proxy
