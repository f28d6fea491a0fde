#pragma once

#include "common/net/connection.h"

namespace redoubt::net {

// Wraps a listener's handler, so that it gets each connection once the TLS handshake has succeeded.
// A peer has 10 s for that. With no context it yields `on_accept` itself.
Listener::OnAccept after_tls_handshake(EventLoop& loop, const tls::Context* context, Listener::OnAccept on_accept);

}  // namespace redoubt::net
