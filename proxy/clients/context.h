// What a proxy's clients share.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "common/base/random.h"
#include "proxy/clients/options.h"
#include "proxy/clients/request.h"
#include "proxy/clients/stats.h"
#include "proxy/fleet/groups.h"

namespace redoubt::proxy {

class Client;

struct Context {
  net::EventLoop& loop;
  Entropy& entropy;
  const Options options;
  Groups groups;
  Random random;
  std::function<void(Client&)> on_stalled;  // It wants to be polled.
  std::function<void(Client&)> on_closed;   // It wants to be destroyed.

  Stats stats;
  RequestPool requests;
  std::set<std::size_t> shared_scripts;  // The hashes of those that every group has been sent.
  // For one step at a time.
  std::vector<std::string_view> arguments;
  ByteBuffer outgoing;

  std::map<std::uint64_t, std::unique_ptr<Client>> clients;
  std::vector<std::uint64_t> stalled;
  std::vector<std::uint64_t> closed;
};

}  // namespace redoubt::proxy
