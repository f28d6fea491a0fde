// How geo commands read and write positions and lengths.
#pragma once

#include "server/engine/args.h"
#include "server/features/types/geo/geohash.h"

namespace redoubt::server::geo {

Result<Point> read_point(Args& args);
Result<double> read_metres_per_unit(Args& args);

void write_point(resp::Writer& reply, Point point);
void write_distance(resp::Writer& reply, double distance);

}  // namespace redoubt::server::geo
