#include <algorithm>

#include "server/engine/command_table.h"
#include "server/features/types/collection/replies.h"
#include "server/features/types/geo/arguments.h"
#include "server/features/types/geo/commands.h"
#include "server/features/types/sorted_set/sorted_set.h"

namespace redoubt::server {
namespace {

struct Search {
  const SortedSet* set = nullptr;
  geo::Area area;
  double metres_per_unit = 1;
  std::optional<Direction> order;  // By distance.
  std::size_t count = 0;           // 0 means all.
  bool any = false;                // Stop at `count` places, however far they are.
  bool with_distance = false;
  bool with_hash = false;
  bool with_point = false;
  std::optional<Key> destination;
  bool store_distance = false;

  std::size_t details() const { return with_distance + with_hash + with_point; }
};

struct Place {
  Scored member;
  double distance;  // In the search's unit.
  std::size_t found_at;
};

Status read_member_centre(Args& args, Search& search) {
  const std::string_view name = args.next();
  if (search.set == nullptr) return {};
  const std::optional<double> score = search.set->score_of(name);
  if (!score) return error("ERR could not decode requested zset member");
  search.area.centre = geo::point_at(*score);
  return {};
}

Status read_circle(Args& args, Search& search) {
  const double radius = TRY(args.number("need numeric radius"));
  if (radius < 0) return error("ERR radius cannot be negative");
  search.metres_per_unit = TRY(geo::read_metres_per_unit(args));
  search.area.half_width = search.area.half_height = radius * search.metres_per_unit;
  return {};
}

Status read_box(Args& args, Search& search) {
  const double width = TRY(args.number("need numeric width"));
  const double height = TRY(args.number("need numeric height"));
  if (width < 0 || height < 0) return error("ERR height or width cannot be negative");
  search.metres_per_unit = TRY(geo::read_metres_per_unit(args));
  search.area.is_box = true;
  search.area.half_width = width * search.metres_per_unit / 2;
  search.area.half_height = height * search.metres_per_unit / 2;
  return {};
}

// One of the options that every search takes.
Status read_common_option(Args& args, Search& search) {
  const auto accept = [&](std::string_view word, bool& flag) { return args.accept(word) && (flag = true); };
  if (accept("withdist", search.with_distance) || accept("withhash", search.with_hash) ||
      accept("withcoord", search.with_point) || accept("any", search.any)) {
    return {};
  }
  if (!args.accept("count", 1)) {
    search.order = TRY(read_end(args, "asc", "desc"));
    return {};
  }
  const std::int64_t count = TRY(args.integer());
  if (count <= 0) return error("ERR COUNT must be > 0");
  search.count = count;
  return {};
}

Status check_store(const Search& search, std::string_view storer) {
  if (!search.destination || search.details() == 0) return {};
  return error("ERR {} is not compatible with WITHDIST, WITHHASH and WITHCOORD options", storer);
}

std::vector<Place> find_places(const Search& search) {
  std::vector<Place> places;
  if (search.set == nullptr) return places;
  const std::size_t enough = search.any ? search.count : SIZE_MAX;
  for (const geo::ScoreSpan cell : geo::cells_covering(search.area)) {
    Range ranks = Range::between(search.set->count_below(static_cast<double>(cell.first), false),
                                 search.set->count_below(static_cast<double>(cell.end), false));
    while (ranks.count > 0 && places.size() < enough) {
      const Range step = ranks.take(enough - places.size(), Direction::kForward);
      search.set->for_each(step, Direction::kForward, [&](const Scored& member) {
        const std::optional<double> metres = search.area.distance_to(geo::point_at(member.score));
        if (metres) places.push_back({member, *metres / search.metres_per_unit, places.size()});
      });
      ranks = Range::between(step.end(), ranks.end());
    }
  }
  if (search.order || (search.count > 0 && !search.any)) {
    const double sign = search.order == Direction::kBackward ? -1 : 1;
    const auto rank = [sign](const Place& place) { return std::pair(sign * place.distance, place.found_at); };
    if (search.count > 0 && search.count < places.size()) {
      const auto end = places.begin() + static_cast<std::ptrdiff_t>(search.count);
      std::ranges::nth_element(places, end, {}, rank);
      places.erase(end, places.end());
    }
    std::ranges::sort(places, {}, rank);
  }
  return places;
}

Status run(Call& call, const Search& search, std::string_view store_event) {
  if (search.any && search.count == 0) return error("ERR the ANY argument requires COUNT argument");
  const std::vector<Place> places = find_places(search);
  if (search.destination) {
    auto result = std::make_unique<SortedSet>();
    result->expect(places.size());
    for (const auto& [member, distance, _] : places) {
      result->set(member.name.text(), search.store_distance ? distance : member.score);
    }
    return store_result(call, *search.destination, std::move(result), Event::kSortedSet, store_event);
  }
  call.reply.array(places.size());
  for (const auto& [member, distance, _] : places) {
    if (search.details() > 0) call.reply.array(1 + search.details());
    write_element(call.reply, member.name);
    if (search.with_distance) geo::write_distance(call.reply, distance);
    if (search.with_hash) call.reply.integer(static_cast<std::int64_t>(member.score));
    if (search.with_point) geo::write_point(call.reply, geo::point_at(member.score));
  }
  return {};
}

template <bool kByMember>
Status georadius(Call& call) {
  Args& args = call.args;
  Search search{.set = TRY(call.db.object<SortedSet>(args.key()))};
  if (kByMember) {
    TRY(read_member_centre(args, search));
  } else {
    search.area.centre = TRY(geo::read_point(args));
  }
  if (kByMember && search.set == nullptr) {
    args.take(2);
  } else {
    TRY(read_circle(args, search));
  }
  while (!args.done()) {
    const bool may_store = call.command.has(Flag::kWrite);
    if (const bool distances = may_store && args.accept("storedist", 1);
        distances || (may_store && args.accept("store", 1))) {
      search.destination = args.key();
      search.store_distance = distances;
    } else {
      TRY(read_common_option(args, search));
    }
  }
  TRY(check_store(search, "STORE option in GEORADIUS"));
  return run(call, search, "georadiusstore");
}

template <bool kStores>
Status geosearch(Call& call) {
  Args& args = call.args;
  Search search;
  if (kStores) search.destination = args.key();
  search.set = TRY(call.db.object<SortedSet>(args.key()));
  bool from_member = false;
  bool from_point = false;
  bool by_radius = false;
  while (!args.done()) {
    if (kStores && args.accept("storedist")) {
      search.store_distance = true;
    } else if (!from_point && args.accept("frommember", 1)) {
      TRY(read_member_centre(args, search));
      from_member = true;
    } else if (!from_member && args.accept("fromlonlat", 2)) {
      search.area.centre = TRY(geo::read_point(args));
      from_point = true;
    } else if (!search.area.is_box && args.accept("byradius", 2)) {
      TRY(read_circle(args, search));
      by_radius = true;
    } else if (!by_radius && args.accept("bybox", 3)) {
      TRY(read_box(args, search));
    } else {
      TRY(read_common_option(args, search));
    }
  }
  TRY(check_store(search, "GEOSEARCHSTORE"));
  if (!from_member && !from_point) {
    return error("ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for {}", call.argv[0]);
  }
  if (!by_radius && !search.area.is_box) {
    return error("ERR exactly one of BYRADIUS and BYBOX can be specified for {}", call.argv[0]);
  }
  return run(call, search, "geosearchstore");
}

// The last STORE or STOREDIST among the options names the key that is written.
template <std::size_t kFirstOption>
void stored_key(Argv argv, PositionVisitor visit) {
  std::size_t found = 0;
  for (std::size_t i = kFirstOption; i + 1 < argv.size(); ++i) {
    if (equals_ignore_case(argv[i], "store") || equals_ignore_case(argv[i], "storedist")) found = ++i;
  }
  if (found != 0) visit(found);
}

constexpr Command kSearchCommands[] = {
    {.name = "geosearch",
     .arity = at_least(7),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kGeo,
     .handler = geosearch<false>,
     .syntax = "key <FROMMEMBER member | FROMLONLAT longitude latitude> <BYRADIUS radius <M | KM | FT | MI> | BYBOX "
               "width height <M | KM | FT | MI>> [ASC | DESC] [COUNT count [ANY]] [WITHCOORD] [WITHDIST] [WITHHASH]",
     .summary = "Finds the places in a circle or a box."},
    {.name = "geosearchstore",
     .arity = at_least(8),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kTwoKeys,
     .access = "wr",
     .acl = Acl::kGeo,
     .handler = geosearch<true>,
     .syntax = "destination source <FROMMEMBER member | FROMLONLAT longitude latitude> <BYRADIUS radius <M | KM | FT | "
               "MI> | BYBOX width height <M | KM | FT | MI>> [ASC | DESC] [COUNT count [ANY]] [STOREDIST]",
     .summary = "Stores the result of GEOSEARCH."},
    {.name = "georadius",
     .arity = at_least(6),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kOneKey,
     .more_keys = stored_key<6>,
     .access = "rw",
     .acl = Acl::kGeo,
     .handler = georadius<false>,
     .syntax = "key longitude latitude radius <M | KM | FT | MI> [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] "
               "[ASC | DESC] [STORE key | STOREDIST key]",
     .summary = "An older form of GEOSEARCH, around a position."},
    {.name = "georadius_ro",
     .arity = at_least(6),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kGeo,
     .handler = georadius<false>,
     .syntax = "key longitude latitude radius <M | KM | FT | MI> [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] "
               "[ASC | DESC]",
     .summary = "GEORADIUS without storing, so that a replica can run it."},
    {.name = "georadiusbymember",
     .arity = at_least(5),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kOneKey,
     .more_keys = stored_key<5>,
     .access = "rw",
     .acl = Acl::kGeo,
     .handler = georadius<true>,
     .syntax = "key member radius <M | KM | FT | MI> [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC | "
               "DESC] [STORE key | STOREDIST key]",
     .summary = "An older form of GEOSEARCH, around a place."},
    {.name = "georadiusbymember_ro",
     .arity = at_least(5),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kGeo,
     .handler = georadius<true>,
     .syntax =
         "key member radius <M | KM | FT | MI> [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] [ASC | DESC]",
     .summary = "GEORADIUSBYMEMBER without storing, so that a replica can run it."},
};

}  // namespace

void add_geo_search_commands(CommandTable& table) { table.add("geo", kSearchCommands); }

}  // namespace redoubt::server
