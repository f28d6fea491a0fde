// The framing of a backup's link, and of a stored segment of the stream: a kind, four bytes of size, and a payload.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/result.h"
#include "common/base/time.h"

namespace redoubt::backup {

constexpr std::size_t kLargestPayload = 1 << 20;

struct Record {
  enum class Kind : char {
    kRequest = 'Q',  // A TapRequest.
    kRefusal = 'E',  // Why the node gives no more.
    kOpening = 'O',  // A TapOpening.
    kBytes = 'B',    // Of the replication stream, or of an RDB file.
    kTime = 'T',     // The writes that follow ran at this time. It never falls inside a transaction.
    kClaims = 'C',   // The group's Claims from that time on.
    kKept = 'K',     // The group has confirmed all that was sent, and nothing else ran until this time has passed.
  };

  Kind kind;
  std::string_view payload;

  UnixMillis time() const;  // Of kTime and kKept.
};

void append_record(std::string& out, Record::Kind kind, std::string_view payload);  // Long kBytes become several.
void append_record(std::string& out, Record::Kind kind, UnixMillis time);
// Takes the record at the front of `input`. Yields nothing, and leaves `input` alone, if it is not whole yet.
Result<std::optional<Record>> take_record(std::string_view& input);

}  // namespace redoubt::backup
