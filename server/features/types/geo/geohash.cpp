#include "server/features/types/geo/geohash.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string_view>

namespace redoubt::server::geo {
namespace {

constexpr int kFinestStep = 26;  // Bits of each coordinate.
constexpr double kEarthRadius = 6372797.560856;
constexpr double kHalfEquator = 20037726.37;
constexpr double kRadiansPerDegree = std::numbers::pi / 180;

// The coordinates from -limit to limit, cut into 2^step equal cells.
struct Axis {
  double limit;

  std::uint32_t cell_of(double degrees, int step) const {
    return static_cast<std::uint32_t>(std::ldexp((degrees + limit) / (2 * limit), step));
  }
  double edge(double cell, int step) const { return -limit + std::ldexp(cell, -step) * (2 * limit); }
  double middle(std::uint32_t cell) const {
    return std::clamp((edge(cell, kFinestStep) + edge(cell + 1.0, kFinestStep)) / 2, -limit, limit);
  }
};

constexpr Axis kLongitudes{180};
constexpr Axis kMapLatitudes{85.05112878};
constexpr Axis kAllLatitudes{90};

constexpr std::uint64_t kSpreadMasks[] = {0x5555555555555555, 0x3333333333333333, 0x0F0F0F0F0F0F0F0F,
                                          0x00FF00FF00FF00FF, 0x0000FFFF0000FFFF, 0x00000000FFFFFFFF};

// Moves bit n to bit 2n.
std::uint64_t spread(std::uint64_t bits) {
  for (int level = 4; level >= 0; --level) bits = (bits | (bits << (1 << level))) & kSpreadMasks[level];
  return bits;
}

std::uint32_t gather(std::uint64_t bits) {
  bits &= kSpreadMasks[0];
  for (int level = 0; level <= 4; ++level) bits = (bits | (bits >> (1 << level))) & kSpreadMasks[level + 1];
  return static_cast<std::uint32_t>(bits);
}

std::uint64_t interleave(std::uint32_t column, std::uint32_t row) { return (spread(column) << 1) | spread(row); }

std::uint64_t finest_cell(Point point, Axis latitudes) {
  return interleave(kLongitudes.cell_of(point.longitude, kFinestStep), latitudes.cell_of(point.latitude, kFinestStep));
}

double radians(double degrees) { return degrees * kRadiansPerDegree; }

double distance_along_meridian(double a, double b) { return kEarthRadius * std::abs(radians(b) - radians(a)); }

// The finest grid whose cells are likely to be as large as the radius. They get narrower towards the poles.
int step_for(double radius, double latitude) {
  if (radius == 0) return kFinestStep;
  int step = -1;
  for (; radius < kHalfEquator; radius *= 2) ++step;
  step -= (std::abs(latitude) > 66 ? 1 : 0) + (std::abs(latitude) > 80 ? 1 : 0);
  return std::clamp(step, 1, kFinestStep);
}

// One coordinate of an area's bounding box, against the grid.
struct Extent {
  Axis axis;
  double centre;
  double reach;

  double low_edge(int side, int step) const { return axis.edge(cell(side, step), step); }
  double high_edge(int side, int step) const { return axis.edge(cell(side, step) + 1.0, step); }
  bool outgrows_three_cells(int step) const {
    return low_edge(-1, step) > centre - reach || high_edge(1, step) < centre + reach;
  }
  bool reaches(int side, int step) const {
    if (side == 0 || step < 2) return true;
    return side < 0 ? low_edge(0, step) >= centre - reach : high_edge(0, step) <= centre + reach;
  }
  // A neighbour wraps around the map.
  std::uint32_t cell(int side, int step) const {
    const std::uint32_t own = axis.cell_of(centre, step);
    return side == 0 ? own : (own + side) & ((1U << step) - 1);
  }
};

}  // namespace

bool is_on_map(Point point) {
  return std::abs(point.longitude) <= kLongitudes.limit && std::abs(point.latitude) <= kMapLatitudes.limit;
}

std::uint64_t score_of(Point point) { return finest_cell(point, kMapLatitudes); }

Point point_at(double score) {
  // ZADD can give a member any score at all.
  const auto bits = static_cast<std::uint64_t>(static_cast<std::int64_t>(std::clamp(score, -0x1p62, 0x1p62)));
  return {kLongitudes.middle(gather(bits >> 1)), kMapLatitudes.middle(gather(bits))};
}

std::string geohash_of(Point point) {
  constexpr std::string_view kAlphabet = "0123456789bcdefghjkmnpqrstuvwxyz";
  const std::uint64_t bits = finest_cell(point, kAllLatitudes);
  std::string text;
  for (int shift = 2 * kFinestStep - 5; shift >= 0; shift -= 5) text += kAlphabet[(bits >> shift) & 31];
  return text + '0';  // 52 bits fill only ten characters.
}

double distance_between(Point a, Point b) {
  const double across = std::sin((radians(b.longitude) - radians(a.longitude)) / 2);
  if (across == 0) return distance_along_meridian(a.latitude, b.latitude);
  const double up = std::sin((radians(b.latitude) - radians(a.latitude)) / 2);
  const double haversine = up * up + std::cos(radians(a.latitude)) * std::cos(radians(b.latitude)) * across * across;
  return 2 * kEarthRadius * std::asin(std::sqrt(std::min(haversine, 1.0)));
}

std::optional<double> Area::distance_to(Point point) const {
  if (is_box && (distance_along_meridian(point.latitude, centre.latitude) > half_height ||
                 distance_between(point, {centre.longitude, point.latitude}) > half_width)) {
    return std::nullopt;
  }
  const double distance = distance_between(centre, point);
  return is_box || distance <= half_width ? std::optional(distance) : std::nullopt;
}

std::vector<ScoreSpan> cells_covering(const Area& area) {
  const double latitude = area.centre.latitude;
  const Extent rows{kMapLatitudes, latitude, area.half_height / kEarthRadius / kRadiansPerDegree};
  const double widest_at = radians(latitude < 0 ? latitude - rows.reach : latitude + rows.reach);
  const Extent columns{kLongitudes, area.centre.longitude,
                       area.half_width / kEarthRadius / std::cos(widest_at) / kRadiansPerDegree};

  int step = step_for(area.is_box ? std::hypot(area.half_width, area.half_height) : area.half_width, latitude);
  if (step > 1 && (rows.outgrows_three_cells(step) || columns.outgrows_three_cells(step))) --step;

  // East and north of the centre's cell. Unsorted results come in this order, as they do from Redis.
  constexpr std::pair<int, int> kSides[] = {{0, 0}, {0, 1},  {0, -1}, {1, 0},  {-1, 0},
                                            {1, 1}, {-1, 1}, {1, -1}, {-1, -1}};
  const int shift = 2 * (kFinestStep - step);
  std::vector<ScoreSpan> spans;
  for (const auto& [east, north] : kSides) {
    if (!columns.reaches(east, step) || !rows.reaches(north, step)) continue;
    const std::uint64_t cell = interleave(columns.cell(east, step), rows.cell(north, step));
    const ScoreSpan span{cell << shift, (cell + 1) << shift};
    if (std::ranges::find(spans, span) == spans.end()) spans.push_back(span);
  }
  return spans;
}

}  // namespace redoubt::server::geo
