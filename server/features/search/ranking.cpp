#include "server/features/search/ranking.h"

#include <algorithm>
#include <tuple>

#include "common/base/text.h"

namespace redoubt::server::search {
namespace {

constexpr std::size_t kPartHeader = 2;
constexpr std::size_t kWordsInHit = 5;

bool is_nearer(const Hit& a, const Hit& b) { return std::tie(a.distance, a.key) < std::tie(b.distance, b.key); }

void keep_first(std::vector<Hit>& hits, std::size_t most, const auto& before) {
  most = std::min(most, hits.size());
  std::partial_sort(hits.begin(), hits.begin() + static_cast<std::ptrdiff_t>(most), hits.end(), before);
  hits.resize(most);
}

Hit read_hit(const std::vector<resp::Value>& words) {
  Hit hit{.key = words[0].text, .distance = parse_double(words[1].text).value_or(0), .encoded = words[4].text};
  if (const auto number = parse_double(words[2].text)) hit.rank = {*number, words[3].text};
  return hit;
}

bool is_part(const resp::Value& part) {
  return part.items.size() >= kPartHeader &&
         std::all_of(part.items.begin() + kPartHeader, part.items.end(),
                     [](const resp::Value& hit) { return hit.items.size() == kWordsInHit; });
}

}  // namespace

void Paging::order(std::vector<Hit>& hits) const {
  keep_first(hits, offset + limit, [&](const Hit& a, const Hit& b) {
    if (a.rank == b.rank) return is_nearer(a, b);
    return descending || !a.rank || !b.rank ? a.rank > b.rank : a.rank < b.rank;
  });
}

void Paging::begin_reply(std::vector<Hit>& hits, std::int64_t total, resp::Writer& reply) const {
  order(hits);
  hits.erase(hits.begin(), hits.begin() + static_cast<std::ptrdiff_t>(std::min(offset, hits.size())));
  if (reply.resp3()) {
    reply.map(5);
    reply.field("attributes").array(0);
    reply.field("format").simple("STRING");
    reply.field("warning").array(0);
    reply.field("total_results").integer(total);
    reply.field("results").array(hits.size());
  } else {
    reply.array(1 + hits.size() * (content ? 2 : 1));
    reply.integer(total);
  }
}

void begin_part(std::size_t hits, std::int64_t total, std::int64_t nearest, resp::Writer& out) {
  out.array(kPartHeader + hits);
  out.integer(total);
  out.integer(nearest);
}

void write_part_hit(const Hit& hit, resp::Writer& out) {
  out.bulks({hit.key, format_double(hit.distance), hit.rank ? format_double(hit.rank->first) : "",
             hit.rank ? hit.rank->second : "", hit.encoded});
}

void merge_parts(const std::vector<resp::Value>& parts, const Paging& paging, resp::Writer& reply) {
  std::vector<Hit> hits;
  std::int64_t total = 0;
  std::int64_t nearest = -1;
  for (const resp::Value& part : parts) {
    if (!is_part(part)) return reply.error(part.is_error() ? part.text : "ERR a group's answer is malformed");
    total += part.items[0].integer;
    nearest = part.items[1].integer;
    for (const resp::Value& hit : std::span(part.items).subspan(kPartHeader)) hits.push_back(read_hit(hit.items));
  }
  if (nearest >= 0) {
    keep_first(hits, nearest, is_nearer);
    total = std::ssize(hits);
  }
  paging.begin_reply(hits, total, reply);
  for (const Hit& hit : hits) reply.raw(hit.encoded);
}

}  // namespace redoubt::server::search
