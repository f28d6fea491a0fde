// Positions on the Earth as sorted-set scores. The arithmetic follows Redis's to the last bit, because scores are
// stored data and distances are compared with radii.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace redoubt::server::geo {

// In degrees.
struct Point {
  double longitude;
  double latitude;
};

// Whether it lies on the Web Mercator map, which leaves out the poles.
bool is_on_map(Point point);

// 52 bits, of longitude and latitude in turn, so that near points mostly have near scores.
std::uint64_t score_of(Point point);
Point point_at(double score);  // The middle of that cell.
// The eleven characters of a standard geohash.
std::string geohash_of(Point point);

double distance_between(Point a, Point b);  // Metres, along the surface.

// A circle, or a box that is aligned with the meridians.
struct Area {
  Point centre{};
  bool is_box = false;
  double half_width = 0;  // Metres. Both are the radius of a circle.
  double half_height = 0;

  // The distance from the centre, if the point is inside.
  std::optional<double> distance_to(Point point) const;
};

// Scores from `first` up to, but not including, `end`.
struct ScoreSpan {
  std::uint64_t first;
  std::uint64_t end;
  bool operator==(const ScoreSpan&) const = default;
};

// Up to nine cells that cover the area, the centre's first.
std::vector<ScoreSpan> cells_covering(const Area& area);

}  // namespace redoubt::server::geo
