#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "common/base/result.h"

namespace redoubt::clusterd {

template <typename T>
testing::AssertionResult fails_with(const Result<T>& result, std::string_view text) {
  if (result) return testing::AssertionFailure() << "it succeeded";
  if (result.error().message.find(text) == std::string::npos)
    return testing::AssertionFailure() << result.error().message;
  return testing::AssertionSuccess();
}

}  // namespace redoubt::clusterd
