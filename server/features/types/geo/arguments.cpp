#include "server/features/types/geo/arguments.h"

#include <cmath>

namespace redoubt::server::geo {

Result<Point> read_point(Args& args) {
  const double longitude = TRY(args.number());
  const Point point{longitude, TRY(args.number())};
  if (!is_on_map(point)) return error("ERR invalid longitude,latitude pair {:f},{:f}", point.longitude, point.latitude);
  return point;
}

Result<double> read_metres_per_unit(Args& args) {
  if (args.accept("m")) return 1.0;
  if (args.accept("km")) return 1000.0;
  if (args.accept("ft")) return 0.3048;
  if (args.accept("mi")) return 1609.34;
  return error("ERR unsupported unit provided. please use M, KM, FT, MI");
}

void write_point(resp::Writer& reply, Point point) {
  reply.array(2);
  reply.number(point.longitude);
  reply.number(point.latitude);
}

void write_distance(resp::Writer& reply, double distance) {
  constexpr long long kScale = 10000;
  const long long scaled = std::llrint(distance * kScale);
  reply.bulk(fmt::format("{}.{:04}", scaled / kScale, scaled % kScale));
}

}  // namespace redoubt::server::geo
