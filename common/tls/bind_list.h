#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/net/event_loop.h"

namespace redoubt::tls {

// Listens on each address of a `bind` setting, where `*` and `::*` mean all and a leading `-` makes one optional.
// With a context, `on_accept` gets each connection after its TLS handshake.
Result<std::vector<std::unique_ptr<net::Listener>>> listen_on_all(net::EventLoop& loop,
                                                                  std::span<const std::string> bind, std::uint16_t port,
                                                                  const Context* context,
                                                                  const net::Listener::OnAccept& on_accept);

}  // namespace redoubt::tls
