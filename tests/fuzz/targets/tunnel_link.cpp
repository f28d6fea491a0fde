// The packets that a node gets from a proxy. Each channel echoes what it is sent.
#include <list>

#include "common/tunnel/multiplexer.h"
#include "tests/fuzz/target.h"
#include "tests/support/scripted_loop.h"

namespace redoubt::fuzz {

std::vector<std::string> seeds() {
  scripted::Loop loop;
  tunnel::Multiplexer proxy(loop, loop.dial({}, {}, nullptr), {});
  auto closed = proxy.open("first");
  auto interrupted = proxy.open("second");
  closed->write("PING\r\n");
  closed->end_output();
  proxy.notify("notice");
  interrupted->mark_interrupted();
  closed.reset();
  interrupted.reset();
  loop.advance(Millis(1));
  return {std::string(loop.wires[0]->output.view())};
}

bool run(std::string_view input) {
  scripted::Loop loop;
  std::list<std::unique_ptr<tunnel::Channel>> channels;
  std::size_t received = 0;
  bool is_closed = false;
  const auto echo = [&](std::unique_ptr<tunnel::Channel> opened, std::string_view) {
    const auto place = channels.insert(channels.end(), std::move(opened));
    tunnel::Channel& channel = **place;
    channel.start({.on_data =
                       [&] {
                         received += channel.input().size();
                         channel.write(channel.input().view());
                         channel.input().consume(channel.input().size());
                       },
                   .on_close = [&channels, place](const net::Disconnect&) { channels.erase(place); },
                   .on_input_end = [&channel] { channel.end_output(); }});
  };
  std::optional<tunnel::Multiplexer> node;
  node.emplace(
      loop, loop.dial({}, {}, nullptr),
      tunnel::Multiplexer::Handlers{.on_open = echo, .on_close = [&](const net::Disconnect&) { is_closed = true; }});

  constexpr std::size_t kPiece = 29;
  scripted::Loop::Wire& wire = *loop.wires[0];
  for (std::size_t at = 0; at < input.size() && !is_closed; at += kPiece) {
    wire.input.append(input.substr(at, kPiece));
    wire.handlers.on_data();
    loop.advance(Millis(1));
    REDOUBT_CHECK(channels.size() == node->channels());
  }
  node.reset();
  loop.advance(Millis(1));
  REDOUBT_CHECK(channels.empty() && received <= input.size());
  return !is_closed && wire.input.empty();
}

}  // namespace redoubt::fuzz
