// The words that the two sides of a slot move exchange.
//
// On a link whose purpose is kMovePurpose, in RESP:
//   source: [MOVE, <id>]                       target: +READY, or +READY TO SAVE if its group keeps files
//   source: commands, as long as it takes      target: :<position>, again and again
//   source: [PING, SAVE], until answered      target: +SAVED
//   source: [END]                              target: [<epoch>, <offset>]
#pragma once

#include <string_view>

namespace redoubt::server {

constexpr std::string_view kMovePurpose = "move";
constexpr std::string_view kMoveOffer = "MOVE";
constexpr std::string_view kMoveReady = "READY";
constexpr std::string_view kMoveReadyToSave = "READY TO SAVE";
constexpr std::string_view kMoveSave = "SAVE";
constexpr std::string_view kMoveSaved = "SAVED";
constexpr std::string_view kMoveEnd = "END";

}  // namespace redoubt::server
