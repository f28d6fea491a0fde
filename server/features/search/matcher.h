// Runs a query against an index at one moment.
#pragma once

#include "server/features/search/index.h"
#include "server/features/search/query.h"

namespace redoubt::server::search {

struct Matcher {
  const Index& index;
  const Query& query;
  UnixMillis now;
  const SlotMask& hidden_slots;

  // With KNN the nearest first, and otherwise by key.
  std::vector<const Document*> find_all() const;
  std::optional<double> distance(const Probe& probe, const Document& document) const;

 private:
  bool matches(const Document& document) const;
  bool holds(const Condition& condition, const Document& document) const;
  std::vector<const Document*> find_nearest(const Query::Nearest& nearest) const;
};

}  // namespace redoubt::server::search
