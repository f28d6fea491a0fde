// The expression of VSIM's FILTER, such as `.year >= 1980 and .genre in ["drama", "war"]`.
#pragma once

#include <memory>
#include <string_view>

#include "common/base/result.h"

namespace redoubt::server {

class AttributeFilter {
 public:
  struct Program;

  static Result<AttributeFilter> compile(std::string_view expression);
  // False if the expression names a field that the JSON text lacks.
  bool matches(std::string_view attributes) const;

 private:
  std::shared_ptr<Program> program_;
};

}  // namespace redoubt::server
