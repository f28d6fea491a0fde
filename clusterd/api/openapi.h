#pragma once

#include <boost/json/fwd.hpp>

namespace redoubt::clusterd {

class RouteTable;

// The OpenAPI 3.1 document of these routes.
boost::json::object describe_api(const RouteTable& routes);

}  // namespace redoubt::clusterd
