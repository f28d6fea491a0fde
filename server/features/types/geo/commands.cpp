#include "server/features/types/geo/commands.h"

#include "server/engine/command_table.h"
#include "server/features/types/geo/arguments.h"
#include "server/features/types/sorted_set/scoring.h"

namespace redoubt::server {
namespace {

Status geoadd(Call& call) {
  Args& args = call.args;
  const Key key = args.key();
  AddOptions options;
  const auto accept = [&](std::string_view word, bool& flag) { return args.accept(word) && (flag = true); };
  while (accept("nx", options.only_new) || accept("xx", options.only_existing) || accept("ch", options.count_changed)) {
  }
  if (args.done() || args.remaining() % 3 != 0 || (options.only_new && options.only_existing)) return syntax_error();
  std::vector<Scored> members;
  while (!args.done()) {
    const auto score = static_cast<double>(geo::score_of(TRY(geo::read_point(args))));
    members.push_back({args.next(), score});
  }
  return add_members(call, key, members, options);
}

std::optional<geo::Point> point_of(const SortedSet* set, std::string_view name) {
  const std::optional<double> score = set != nullptr ? set->score_of(name) : std::nullopt;
  return score ? std::optional(geo::point_at(*score)) : std::nullopt;
}

Status geopos(Call& call) {
  const SortedSet* const set = TRY(call.db.object<SortedSet>(call.args.key()));
  call.reply.array(call.args.remaining());
  for (const std::string_view name : call.args.rest()) {
    const std::optional<geo::Point> point = point_of(set, name);
    point ? geo::write_point(call.reply, *point) : call.reply.null_array();
  }
  return {};
}

Status geohash(Call& call) {
  const SortedSet* const set = TRY(call.db.object<SortedSet>(call.args.key()));
  call.reply.array(call.args.remaining());
  for (const std::string_view name : call.args.rest()) {
    const std::optional<geo::Point> point = point_of(set, name);
    point ? call.reply.bulk(geo::geohash_of(*point)) : call.reply.null();
  }
  return {};
}

Status geodist(Call& call) {
  const Key key = call.args.key();
  const Argv names = call.args.take(2);
  if (call.args.remaining() > 1) return syntax_error();
  const double metres_per_unit = call.args.done() ? 1 : TRY(geo::read_metres_per_unit(call.args));
  const SortedSet* const set = TRY(call.db.object<SortedSet>(key));
  const std::optional<geo::Point> from = point_of(set, names[0]);
  const std::optional<geo::Point> to = point_of(set, names[1]);
  from&& to ? geo::write_distance(call.reply, geo::distance_between(*from, *to) / metres_per_unit) : call.reply.null();
  return {};
}

constexpr Command kGeoCommands[] = {
    {.name = "geoadd",
     .arity = at_least(5),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kOneKey,
     .acl = Acl::kGeo,
     .handler = geoadd,
     .syntax = "key [NX | XX] [CH] longitude latitude member [longitude latitude member ...]",
     .summary = "Adds places to a sorted set, with their positions as scores."},
    {.name = "geopos",
     .arity = at_least(2),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kGeo,
     .handler = geopos,
     .syntax = "key [member ...]",
     .summary = "Gives the longitude and latitude of places."},
    {.name = "geohash",
     .arity = at_least(2),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kGeo,
     .handler = geohash,
     .syntax = "key [member ...]",
     .summary = "Gives the standard geohash of places."},
    {.name = "geodist",
     .arity = at_least(4),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kGeo,
     .handler = geodist,
     .syntax = "key member1 member2 [M | KM | FT | MI]",
     .summary = "Gives the distance between two places."},
};

}  // namespace

void add_geo_commands(CommandTable& table) {
  table.add("geo", kGeoCommands);
  add_geo_search_commands(table);
}

}  // namespace redoubt::server
