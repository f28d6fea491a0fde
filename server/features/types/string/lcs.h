#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace redoubt::server {

struct CommonSubsequence {
  // Bytes that are adjacent in both strings.
  struct Run {
    std::uint32_t first_start;
    std::uint32_t second_start;
    std::uint32_t size;
  };

  std::string text;
  std::vector<Run> runs;  // The last one first.
};

// Takes time and memory in proportion to the product of the lengths.
CommonSubsequence longest_common_subsequence(std::string_view first, std::string_view second);

}  // namespace redoubt::server
