#include "server/features/types/string/lcs.h"

#include <algorithm>

namespace redoubt::server {

CommonSubsequence longest_common_subsequence(std::string_view first, std::string_view second) {
  // The way back needs only one bit for each pair of prefixes: whether to shorten the first string or the second.
  std::vector<bool> shorten_first(first.size() * second.size());
  std::vector<std::uint32_t> above(second.size() + 1);
  std::vector<std::uint32_t> row(second.size() + 1);
  for (std::size_t i = 0; i < first.size(); ++i, above.swap(row)) {
    for (std::size_t j = 0; j < second.size(); ++j) {
      row[j + 1] = first[i] == second[j] ? above[j] + 1 : std::max(above[j + 1], row[j]);
      if (above[j + 1] > row[j]) shorten_first[i * second.size() + j] = true;
    }
  }

  CommonSubsequence common;
  auto i = static_cast<std::uint32_t>(first.size());
  auto j = static_cast<std::uint32_t>(second.size());
  for (bool in_run = false; i > 0 && j > 0;) {
    const bool same = first[i - 1] == second[j - 1];
    if (same) {
      if (!in_run) common.runs.push_back({});
      common.runs.back() = {--i, --j, common.runs.back().size + 1};
      common.text += first[i];
    } else {
      --(shorten_first[(i - 1) * second.size() + j - 1] ? i : j);
    }
    in_run = same;
  }
  std::ranges::reverse(common.text);
  return common;
}

}  // namespace redoubt::server
