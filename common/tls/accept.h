#pragma once

#include "common/net/event_loop.h"

namespace redoubt::tls {

// Wraps a listener's handler, so that it gets each connection once the TLS handshake has succeeded.
// A peer has 10 s for that. With no context it yields `on_accept` itself.
net::Listener::OnAccept after_handshake(net::Scheduler& scheduler, const Context* context,
                                        net::Listener::OnAccept on_accept);

}  // namespace redoubt::tls
