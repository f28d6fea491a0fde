// The order of a search's results, on one node and across a cluster's groups.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/resp/value.h"
#include "common/resp/writer.h"

namespace redoubt::server::search {

struct Document;

struct Hit {
  std::string_view key;
  double distance = 0;                                 // For KNN.
  std::optional<std::pair<double, std::string>> rank;  // By SORTBY. Those with none come last, in either direction.
  const Document* document = nullptr;                  // Where it was found.
  std::string_view encoded;                            // Where the groups' parts are merged.
};

struct Paging {
  bool content = true;
  bool descending = false;
  std::size_t offset = 0;
  std::size_t limit = 10;

  // Sorts the hits, and drops those after the page.
  void order(std::vector<Hit>& hits) const;
  // Drops those before it too, and writes all of the reply but the hits.
  void begin_reply(std::vector<Hit>& hits, std::int64_t total, resp::Writer& reply) const;
};

// One group's part is [total, KNN's count or -1, hit...].
void begin_part(std::size_t hits, std::int64_t total, std::int64_t nearest, resp::Writer& out);
void write_part_hit(const Hit& hit, resp::Writer& out);
void merge_parts(const std::vector<resp::Value>& parts, const Paging& paging, resp::Writer& reply);

}  // namespace redoubt::server::search
