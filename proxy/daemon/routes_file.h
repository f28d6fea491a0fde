// The last routes, on disk, so that a proxy can start while every sentinel is down.
#pragma once

#include <optional>
#include <string>

#include "common/net/background_file.h"
#include "common/tunnel/routes.h"
#include "proxy/daemon/configuration.h"

namespace redoubt::proxy {

class RoutesFile {
 public:
  RoutesFile(Disk& disk, net::Threads& threads, const Configuration& configuration);

  // Nothing if the file is absent, damaged, or was written for another name or for none of these sentinels.
  std::optional<tunnel::Routes> read() const;
  void write(tunnel::Routes routes);
  void retry() { file_.retry(); }  // A write that failed.

 private:
  Result<tunnel::Routes> read_own() const;

  Disk& disk_;
  std::string path_;
  tunnel::RouteSettings settings_;
  net::BackgroundFile file_;
};

}  // namespace redoubt::proxy
