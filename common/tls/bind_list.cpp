#include "common/tls/bind_list.h"

#include "common/tls/accept.h"

namespace redoubt::tls {

Result<std::vector<std::unique_ptr<net::Listener>>> listen_on_all(net::EventLoop& loop,
                                                                  std::span<const std::string> bind, std::uint16_t port,
                                                                  const Context* context,
                                                                  const net::Listener::OnAccept& on_accept) {
  const net::Listener::OnAccept handler = after_handshake(loop, context, on_accept);
  std::vector<std::unique_ptr<net::Listener>> listeners;
  for (std::string_view entry : bind) {
    const bool optional = entry.starts_with('-');
    entry.remove_prefix(optional ? 1 : 0);
    const std::string host(entry == "*" ? "0.0.0.0" : entry == "::*" ? "::" : entry);
    // An optional address is skipped if the machine lacks it, but not if its port is taken.
    if (optional && !loop.listen({host, 0}, [](auto) {})) continue;
    listeners.push_back(TRY(loop.listen({host, port}, handler)));
  }
  if (listeners.empty()) return error("no address in `bind` is available on this machine");
  return listeners;
}

}  // namespace redoubt::tls
