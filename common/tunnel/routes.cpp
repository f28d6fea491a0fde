#include "common/tunnel/routes.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <exception>
#include <span>

#include "common/base/text.h"

namespace redoubt::tunnel {
namespace {

using Json = boost::json::value;

template <typename Item>
boost::json::array write_list(const std::vector<Item>& items, Json (*write)(const Item&)) {
  boost::json::array list;
  for (const Item& item : items) list.push_back(write(item));
  return list;
}

Json write_address(const net::Address& address) { return boost::json::string(to_string(address)); }

Json write_replica(const ReplicaRoute& replica) {
  return boost::json::object{
      {"address", to_string(replica.address)}, {"zone", replica.zone}, {"readable", replica.readable}};
}

Json write_group(const GroupRoute& group) {
  return boost::json::object{{"name", group.name},
                             {"id", group.id},
                             {"epoch", group.epoch},
                             {"primary", to_string(group.primary)},
                             {"primary_zone", group.primary_zone},
                             {"replicas", write_list(group.replicas, write_replica)},
                             {"slots", to_string(group.slots)}};
}

// The library's accessors throw at a missing field or a wrong type, which decode_routes() catches.
std::string read_text(const Json& value) { return std::string(value.as_string()); }

template <typename Item>
Result<std::vector<Item>> read_list(const Json& list, Result<Item> (*read)(const Json&)) {
  std::vector<Item> items;
  for (const Json& item : list.as_array()) items.push_back(TRY(read(item)));
  return items;
}

Result<net::Address> read_address(const Json& value) { return net::parse_address(value.as_string()); }

Result<ReplicaRoute> read_replica(const Json& value) {
  ReplicaRoute replica{.zone = read_text(value.at("zone")), .readable = value.at("readable").as_bool()};
  replica.address = TRY(read_address(value.at("address")));
  return replica;
}

Result<GroupRoute> read_group(const Json& value) {
  GroupRoute group;
  group.name = read_text(value.at("name"));
  group.id = read_text(value.at("id"));
  group.epoch = value.at("epoch").to_number<std::uint64_t>();
  group.primary = TRY(read_address(value.at("primary")));
  group.primary_zone = read_text(value.at("primary_zone"));
  group.replicas = TRY(read_list(value.at("replicas"), read_replica));
  group.slots = TRY(SlotSet::parse(value.at("slots").as_string()));
  return group;
}

Result<Routes> read_routes(const Json& value) {
  Routes routes;
  routes.fleet = read_text(value.at("fleet"));
  routes.id = read_text(value.at("id"));
  routes.cluster = read_text(value.at("cluster"));
  routes.spread = value.at("spread").as_bool();
  routes.groups = TRY(read_list(value.at("groups"), read_group));
  routes.sentinels = TRY(read_list(value.at("sentinels"), read_address));
  if (const Json* version = value.as_object().if_contains("version"))
    routes.version = version->to_number<std::uint64_t>();
  if (const Json* settings = value.as_object().if_contains("found_with")) {
    routes.found_with.name = read_text(settings->at("name"));
    routes.found_with.sentinels = TRY(read_list(settings->at("sentinels"), read_address));
  }
  return routes;
}

Status check_names(std::span<const GroupRoute> groups) {
  std::string_view last;
  for (const GroupRoute& group : groups) {
    if (group.name.empty() || group.id.empty()) return error("a group lacks its name or its id");
    if (group.name <= last) return error("group {} is out of order, or is listed twice", quote(group.name));
    last = group.name;
  }
  return {};
}

Status check_routes(const Routes& routes) {
  if (routes.groups.empty()) return error("the routes name no group");
  if (routes.groups.size() > 1 && routes.cluster.empty())
    return error("the routes name several groups, but no cluster");
  TRY(check_names(routes.groups));
  std::vector<bool> owned(kSlotCount);
  for (const GroupRoute& group : routes.groups) {
    for (const Slot slot : group.slots.slots()) {
      if (owned[index_of(slot)]) return error("slot {} has two owners", index_of(slot));
      owned[index_of(slot)] = true;
    }
  }
  for (std::size_t slot = 0; slot < owned.size(); ++slot) {
    if (!owned[slot]) return error("slot {} has no owner", slot);
  }
  return {};
}

}  // namespace

std::string_view without_prefix(std::string_view name) {
  for (const std::string_view prefix : {kGroupPrefix, kClusterPrefix}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return name;
}

std::string encode_routes(const Routes& routes) {
  boost::json::object fields{{"fleet", routes.fleet},
                             {"id", routes.id},
                             {"cluster", routes.cluster},
                             {"spread", routes.spread},
                             {"groups", write_list(routes.groups, write_group)},
                             {"sentinels", write_list(routes.sentinels, write_address)}};
  if (routes.version != 0) fields["version"] = routes.version;
  if (const RouteSettings& settings = routes.found_with; settings != RouteSettings{}) {
    fields["found_with"] =
        boost::json::object{{"name", settings.name}, {"sentinels", write_list(settings.sentinels, write_address)}};
  }
  return boost::json::serialize(fields);
}

Result<Routes> decode_routes(std::string_view text) {
  if (constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF"; text.starts_with(kByteOrderMark)) {
    text.remove_prefix(kByteOrderMark.size());
  }
  boost::json::error_code failure;
  const Json value = boost::json::parse(text, failure);
  if (failure) return error("malformed JSON: {}", failure.message());
  try {
    Routes routes = TRY(read_routes(value));
    TRY(check_routes(routes));
    return routes;
  } catch (const std::exception&) {
    return error("a field of the routes is missing, or has the wrong type");
  }
}

}  // namespace redoubt::tunnel
