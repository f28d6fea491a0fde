// Where a node or a cluster daemon looks for its fleet: at the sentinels that it was given, and at the voters that it
// last heard of. Those are kept in a file, so the fleet is found again when all that were given have gone.
// A program that is given only other sentinels than before may be meant for another fleet, so it ignores the file.
#pragma once

#include <string>
#include <vector>

#include "common/net/address.h"
#include "common/net/background_file.h"
#include "common/topology/record.h"

namespace redoubt::control {

struct SentinelList {
  std::vector<net::Address> given;
  std::vector<net::Address> voters;
};
REDOUBT_RECORD(SentinelList, given, voters)

class KnownSentinels {
 public:
  KnownSentinels(Disk& disk, net::Threads& threads, const std::string& path, std::vector<net::Address> given);

  std::vector<net::Address> all() const;  // Each once, and those that were given first.
  void note_voters(std::vector<net::Address> voters);

 private:
  SentinelList list_;
  net::BackgroundFile file_;
};

}  // namespace redoubt::control
