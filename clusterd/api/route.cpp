#include "clusterd/api/route.h"

namespace redoubt::clusterd {

std::vector<std::string_view> path_segments(std::string_view path) {
  std::vector<std::string_view> segments;
  while (!path.empty()) {
    path.remove_prefix(1);
    segments.push_back(path.substr(0, path.find('/')));
    path.remove_prefix(segments.back().size());
  }
  return segments;
}

void RouteTable::add(Route route) {
  if (route.paged) {
    route.query.push_back({"limit", schema::integer(1, 1000), "The most items to return: 100 unless given."});
    route.query.push_back({"cursor", schema::text(), "The next_cursor of the previous page."});
  }
  if (route.dry_run) {
    const Field field = schema::optional("dry_run", schema::boolean(), "Say what would happen, and change nothing.");
    route.query.push_back(field);
    if (route.body) route.body = route.body.with({field});
  }
  routes_.push_back(std::move(route));
}

RouteTable::Match RouteTable::match(std::string_view method, const std::vector<std::string>& segments) const {
  Match match;
  for (const Route& route : routes_) {
    const std::vector<std::string_view> pattern = path_segments(route.path);
    bool fits = pattern.size() == segments.size();
    match.parameters.clear();
    for (std::size_t i = 0; fits && i < pattern.size(); ++i) {
      const bool is_parameter = pattern[i].starts_with('{');
      fits = is_parameter ? !segments[i].empty() : pattern[i] == segments[i];
      if (is_parameter) match.parameters.emplace_back(pattern[i].substr(1, pattern[i].size() - 2), segments[i]);
    }
    if (!fits) continue;
    if (route.method == method) {
      match.route = &route;
      break;
    }
    match.other_methods.push_back(route.method);
  }
  return match;
}

}  // namespace redoubt::clusterd
