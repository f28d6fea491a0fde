#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace redoubt::server {

// Finds the heaviest names in a stream in bounded memory: whenever the table fills, its lighter half is forgotten.
// A name's weight is therefore a lower bound, and exact for one that was heavy from its first appearance.
class TopKeys {
 public:
  void add(std::string_view name, std::uint64_t weight);
  std::vector<std::pair<std::string, std::uint64_t>> heaviest(std::size_t count) const;

 private:
  std::map<std::string, std::uint64_t, std::less<>> weights_;
};

}  // namespace redoubt::server
