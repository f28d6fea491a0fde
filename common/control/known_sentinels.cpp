#include "common/control/known_sentinels.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/topology/json.h"

namespace redoubt::control {

KnownSentinels::KnownSentinels(Disk& disk, net::Threads& threads, const std::string& path,
                               std::vector<net::Address> given)
    : list_{.given = std::move(given)}, file_(disk, threads.start_worker("file"), path) {
  const Result<std::string> text = disk.read(path);
  if (!text) return;
  Result<SentinelList> saved = json::decode<SentinelList>(*text);
  if (!saved) {
    log::warn("{} is damaged, so the next list of sentinels takes its place", path);
  } else if (std::ranges::find_first_of(list_.given, saved->given) != list_.given.end()) {
    list_.voters = std::move(saved->voters);
  }
}

std::vector<net::Address> KnownSentinels::all() const {
  std::vector<net::Address> addresses;
  for (const std::vector<net::Address>* some : {&list_.given, &list_.voters}) {
    for (const net::Address& address : *some) {
      if (std::ranges::count(addresses, address) == 0) addresses.push_back(address);
    }
  }
  return addresses;
}

void KnownSentinels::note_voters(std::vector<net::Address> voters) {
  std::erase_if(voters, [&](const net::Address& voter) { return std::ranges::count(list_.given, voter) > 0; });
  if (voters == list_.voters) return file_.retry();
  list_.voters = std::move(voters);
  file_.replace([list = list_] { return json::encode(list) + '\n'; });
}

}  // namespace redoubt::control
