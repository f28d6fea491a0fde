#include "proxy/daemon/routes_file.h"

#include <algorithm>

#include "common/base/log.h"

namespace redoubt::proxy {

RoutesFile::RoutesFile(Disk& disk, net::Threads& threads, const Configuration& configuration)
    : disk_(disk),
      path_(fmt::format("{}/routes-{}.json", configuration.directory, configuration.name)),
      name_(configuration.name),
      given_sentinels_(configuration.sentinels),
      file_(disk, threads.start_worker("file"), path_) {}

std::optional<tunnel::Routes> RoutesFile::read() const {
  if (!disk_.may_exist(path_)) return std::nullopt;
  Result<tunnel::Routes> routes = read_own();
  if (routes) return routes.take();
  log::warn("Ignoring {}: {}", path_, routes.error().message);
  return std::nullopt;
}

Result<tunnel::Routes> RoutesFile::read_own() const {
  tunnel::Routes routes = TRY(tunnel::decode_routes(TRY(disk_.read(path_))));
  const tunnel::RouteSettings& earlier = routes.found_with;
  if (earlier.name != name_) return error("its routes are not those of {}", name_);
  if (std::ranges::find_first_of(earlier.sentinels, given_sentinels_) == earlier.sentinels.end()) {
    return error("its routes came from other sentinels, which may be another fleet's");
  }
  return routes;
}

void RoutesFile::write(tunnel::Routes routes) {
  file_.replace([routes = std::move(routes)] { return tunnel::encode_routes(routes) + '\n'; });
}

}  // namespace redoubt::proxy
