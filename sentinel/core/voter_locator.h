// Where the sentinels are. The first voter keeps the others' addresses and sites on record, from their heartbeats.
// A voter is moved once it answers at the address that it gives, and has not for a while at the one on record.
#pragma once

#include <map>
#include <set>

#include "sentinel/options/options.h"
#include "sentinel/store/store.h"

namespace redoubt::sentinel {

class VoterLocator {
 public:
  VoterLocator(Io& io, const Options& options, const Peers& peers, Store& store)
      : io_(io), options_(options), peers_(peers), store_(store) {}

  net::Address own_address() const;  // Its host may be net::kCallingHost.
  std::optional<Site> site_of(const SentinelId& id) const;
  std::vector<control::ObservedSentinel> standbys() const;

  void review();
  std::set<net::Address> addresses_to_try() const;

 private:
  struct Move {
    net::Address to;
    Instant since;
  };

  std::optional<net::Address> address_of(const SentinelId& id) const;  // By its own word.
  net::Address locate(const Voter& voter);

  Io& io_;
  const Options& options_;
  const Peers& peers_;
  Store& store_;
  std::map<SentinelId, Move> moves_;
  bool proposing_ = false;
};

}  // namespace redoubt::sentinel
