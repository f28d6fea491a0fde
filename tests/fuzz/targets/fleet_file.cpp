// A fleet file. It must read back as it is written, and its shards are then named for an empty fleet.
#include "cli/apply/fleet_file.h"

#include <algorithm>
#include <boost/json/parse.hpp>

#include "cli/apply/sizes.h"
#include "common/base/files.h"
#include "tests/fuzz/target.h"

namespace redoubt::fuzz {

std::vector<std::string> seeds() {
  return {or_throw(read_file("configs/fleet.yaml")),
          "x-a: &a {size: 2, settings: {hz: 5, save: null}}\r\ngroups: [{<<: [*a], name: g}]\r\n"
          "sentinels: ['[::1]:1']\r\nhosts: [{name: h, drained: yes, maintenance: no}]\r\n"
          "clusters: [{name: c, groups: [g], force: true, rebalance: false}]",
          "groups: [{name: g, size: 3, source: {sentinels: [a:1, '[::1]:2'], name: m, users: none}},\n"
          "  {source: {sentinels: [a:1]}, name: h, nodes: [b:1]}]\n"
          "clusters: [{name: c, shards: 3, source: {address: c:1, leave_behind: yes}}]"};
}

bool run(std::string_view input) {
  const Result<cli::FleetFile> file = cli::parse_fleet_file(std::string(input), "input.yaml");
  if (!file) return false;
  const std::string written = cli::write_fleet_file(*file);
  // The writer replaces what is not valid Unicode, which escapes can spell too.
  const auto is_plain = [](char c) { return (c >= ' ' && c <= '~' && c != '\\') || c == '\n' || c == '\r'; };
  if (std::ranges::all_of(input, is_plain)) {
    REDOUBT_CHECK(cli::write_fleet_file(or_throw(cli::parse_fleet_file(written, "again.yaml"))) == written);
  }
  cli::PresentFleet empty;
  empty.topology = boost::json::parse(R"({"sentinels": [], "groups": [], "clusters": []})");
  if (const Result<cli::FleetFile> named = cli::name_shards(*file, empty)) cli::placement_request(*named, empty);
  return true;
}

}  // namespace redoubt::fuzz
