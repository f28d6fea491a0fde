// What a proxy and a node say to each other. The input is tried as each kind, and must read the same once written
// again.
#include <algorithm>
#include <array>

#include "common/resp/request_parser.h"
#include "common/tunnel/frames.h"
#include "common/tunnel/greeting.h"
#include "common/tunnel/orders.h"
#include "tests/fuzz/target.h"

namespace redoubt::fuzz {
namespace {

using namespace tunnel;

std::string packed(const Order& order) {
  ByteBuffer request;
  write_order(request, order);
  std::vector<std::string_view> words;
  resp::RequestParser parser;
  REDOUBT_CHECK(parser.parse(request.view(), words, resp::kNoLimits).ok() && is_order(words));
  return std::string(words[1]);
}

std::optional<Order> unpacked(std::string_view bytes) { return read_order(std::array{std::string_view(), bytes}); }

std::string written(const Welcome& welcome) {
  ByteBuffer bytes;
  resp::Writer reply(bytes);
  write_welcome(reply, welcome);
  return std::string(bytes.view());
}

std::optional<Welcome> welcome_in(std::string_view bytes) {
  const Result<std::optional<resp::Value>> value = resp::take_value(bytes);
  if (!value || !*value) return std::nullopt;
  Result<Welcome> welcome = read_welcome(**value);
  return welcome ? std::optional(welcome.take()) : std::nullopt;
}

bool try_order(std::string_view input) {
  const std::optional<Order> order = unpacked(input);
  REDOUBT_CHECK(!order || unpacked(packed(*order)) == order);
  return order.has_value();
}

bool try_welcome(std::string_view input) {
  const std::optional<Welcome> welcome = welcome_in(input);
  REDOUBT_CHECK(!welcome || welcome_in(written(*welcome)).value().commands == welcome->commands);
  return welcome.has_value();
}

bool try_details(std::string_view input) {
  const std::optional<ChannelDetails> details = read_channel_details(input);
  REDOUBT_CHECK(!details || read_channel_details(encode(*details)).value().client_id == details->client_id);
  return details.has_value();
}

bool try_frames(std::string_view input) {
  ByteBuffer bytes;
  bytes.append(input);
  while (const std::optional<Frame> frame = take_frame(bytes)) {
    ByteBuffer again;
    again.append(FrameHeader(frame->kind, frame->bytes.size()).view());
    again.append(frame->bytes);
    const Frame same = take_frame(again).value();
    REDOUBT_CHECK(again.empty() && same.kind == frame->kind && same.bytes == frame->bytes);
  }
  return bytes.empty();
}

}  // namespace

std::vector<std::string> seeds() {
  return {packed(Number{300, 2, 299}),
          packed(Begin{true, false}),
          packed(Lead{3}),
          packed(Whole{2}),
          packed(Scope{SlotSet::range(5, 90)}),
          packed(EndSession{}),
          written({.is_primary = true, .group_id = "f/g/1", .epoch = 2, .commands = {{"get", 2, 1, false, true}}}),
          encode({ChannelDetails::kLeastClientId, {"::1", 4000}}),
          std::string(FrameHeader(FrameKind::kReply, 5).view()) + "+OK\r\n"};
}

bool run(std::string_view input) {
  const std::array accepted{try_order(input), try_welcome(input), try_details(input), try_frames(input)};
  return std::ranges::count(accepted, true) > 0;
}

}  // namespace redoubt::fuzz
