#include "common/topology/record.h"

#include "common/base/text.h"
#include "common/topology/json.h"

namespace redoubt {

std::vector<std::string> UnknownFields::names() const {
  boost::json::object fields;
  json::write_unknown(fields, *this);
  std::vector<std::string> names;
  for (const auto& field : fields) names.push_back(escape_controls(field.key()));
  return names;
}

}  // namespace redoubt
