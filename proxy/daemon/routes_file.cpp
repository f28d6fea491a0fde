#include "proxy/daemon/routes_file.h"

#include <boost/algorithm/string/replace.hpp>

#include "common/base/log.h"
#include "proxy/fleet/route_choice.h"

namespace redoubt::proxy {

RoutesFile::RoutesFile(Disk& disk, net::Threads& threads, const Configuration& configuration)
    : disk_(disk),
      path_(fmt::format("{}/routes-{}.json", configuration.directory,
                        boost::replace_all_copy(configuration.name, "/", "-"))),
      settings_{configuration.name, configuration.sentinels},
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
  TRY(check_origin(routes.found_with, settings_));
  return routes;
}

void RoutesFile::write(tunnel::Routes routes) {
  file_.replace([routes = std::move(routes)] { return tunnel::encode_routes(routes) + '\n'; });
}

}  // namespace redoubt::proxy
