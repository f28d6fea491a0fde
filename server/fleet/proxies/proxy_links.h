// The links of proxies, and the commands that open them and their sessions. Each channel becomes a client.
#pragma once

#include <list>

#include "common/tunnel/multiplexer.h"
#include "server/fleet/proxies/proxied_client.h"

namespace redoubt::server {

class Listeners;
class Membership;
class Ticker;
struct Registry;

class ProxyLinks {
 public:
  ProxyLinks(Registry& registry, net::Scheduler& scheduler, Ticker& ticker, Listeners& listeners,
             Membership& membership, const ProxiedClient::Services& services);

  Status welcome(Call& call);
  Sessions& sessions() const { return services_.sessions; }

 private:
  struct Link {
    std::string label;
    std::unique_ptr<tunnel::Multiplexer> channels;
    std::uint64_t bytes_heard = 0;
    std::int64_t silent_ticks = 0;
  };

  void serve(std::string label, std::unique_ptr<net::Connection> connection);
  void accept(std::unique_ptr<tunnel::Channel> channel, std::string_view details);
  void notify(Link& link) const;
  void tick();

  const CommandTable& commands_;
  net::Scheduler& scheduler_;
  const Ticker& ticker_;
  Listeners& listeners_;
  const Membership& membership_;
  const ProxiedClient::Services services_;
  std::vector<std::optional<Error>> barred_;
  std::list<Link> links_;
  std::uint64_t roles_ended_ = 0;
  bool needed_login_ = false;
};

}  // namespace redoubt::server
