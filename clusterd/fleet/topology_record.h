// The version of the newest topology that the daemon has seen, and where its nodes and voters were, kept in the
// daemon's directory. With it the daemon refuses an older topology after a restart too, and leads a forced recovery to
// every group.
#pragma once

#include <string>

#include "common/control/known_sentinels.h"
#include "common/control/messages.h"
#include "common/net/background_file.h"

namespace redoubt::clusterd {

class TopologyRecord {
 public:
  TopologyRecord(Disk& disk, net::Threads& threads, const std::string& directory, std::vector<net::Address> sentinels);

  // False, with nothing noted, for a topology older than one seen before.
  bool note(const topology::Topology& topology);
  control::Watch watch() const;
  std::vector<net::Address> sentinels() const { return sentinels_.all(); }
  topology::Version version() const { return watch_.seen.version; }

 private:
  control::Watch watch_;  // It lists nodes only until this run has noted a topology.
  std::optional<topology::Table<topology::Group>> groups_;
  net::BackgroundFile file_;
  control::KnownSentinels sentinels_;
};

}  // namespace redoubt::clusterd
