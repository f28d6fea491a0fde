#include "common/net/bind_list.h"

#include "common/net/tls_accept.h"

namespace redoubt::net {

Result<std::vector<std::unique_ptr<Listener>>> listen_on_all(EventLoop& loop, std::span<const std::string> bind,
                                                             std::uint16_t port, const tls::Context* context,
                                                             const Listener::OnAccept& on_accept) {
  const Listener::OnAccept handler = after_tls_handshake(loop, context, on_accept);
  std::vector<std::unique_ptr<Listener>> listeners;
  for (std::string_view entry : bind) {
    const bool optional = entry.starts_with('-');
    entry.remove_prefix(optional ? 1 : 0);
    const std::string host(entry == "*" ? "0.0.0.0" : entry == "::*" ? "::" : entry);
    // An optional address is skipped if the machine lacks it, but not if its port is taken.
    if (optional && !Listener::open(loop, {host, 0}, [](auto) {})) continue;
    listeners.push_back(TRY(Listener::open(loop, {host, port}, handler)));
  }
  if (listeners.empty()) return error("no address in `bind` is available on this machine");
  return listeners;
}

}  // namespace redoubt::net
