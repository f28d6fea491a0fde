// What a node sends on a channel: a kind, a length and that many bytes. So the proxy need not parse a reply to pass it
// on, and no script can forge a refusal.
#pragma once

#include <optional>
#include <string_view>

#include "common/tunnel/varint.h"

namespace redoubt::tunnel {

enum class FrameKind : char {
  kReply = 'r',
  kRecorded = 'w',      // A reply that is on record, with those before it.
  kRefused = 'a',       // An error's text. The request has not run, nor will any later one before an order to Begin.
  kFull = 'f',          // The same, because the session holds too many replies that the proxy is not known to have.
  kPush = 'p',          // Always in RESP3.
  kNotification = 'k',  // A push about this group's keys, which no other group makes.
  kResolved = 'b',      // The request has blocked, and this is what to send in its place: XREAD with its `$` resolved.
  kFarewell = 'x',      // For the client, which the node does not take.
};

struct Frame {
  FrameKind kind;
  std::string_view bytes;
};

class FrameHeader {
 public:
  FrameHeader(FrameKind kind, std::size_t length) : bytes_{static_cast<char>(kind)} {
    size_ = static_cast<std::size_t>(put_varint(bytes_ + 1, length) - bytes_);
  }
  std::string_view view() const { return {bytes_, size_}; }

 private:
  char bytes_[1 + kLongestVarint];
  std::size_t size_;
};

// Nothing, and `input` is left alone, if the frame is not whole yet. Its kind may be unknown.
inline std::optional<Frame> take_frame(ByteBuffer& input) {
  if (input.empty()) return std::nullopt;
  std::string_view rest = input.view().substr(1);
  const std::optional<std::uint64_t> length = take_varint(rest);
  if (!length || *length > rest.size()) return std::nullopt;
  const Frame frame{FrameKind{input.view()[0]}, rest.substr(0, *length)};
  input.consume(input.size() - rest.size() + *length);
  return frame;
}

}  // namespace redoubt::tunnel
