// What a node has seen that would break once its cluster's slots spread. Every list is bounded.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace redoubt::server {

class Readiness {
 public:
  struct CrossSlotUse {
    std::uint64_t count = 0;
    std::string sample;  // The latest one's name and keys. Values are left out.
    std::string client;
  };

  void note_cross_slot(std::string_view command, std::span<const std::string_view> keys, std::string client);
  void note_data_command(std::string_view host) { note_host(host, false); }
  void note_map_request(std::string_view host) { note_host(host, true); }

  const std::map<std::string, CrossSlotUse, std::less<>>& cross_slot_commands() const { return cross_slot_; }
  std::vector<std::string_view> hosts(bool asked_for_map) const;

 private:
  void note_host(std::string_view host, bool asked_for_map);

  std::map<std::string, CrossSlotUse, std::less<>> cross_slot_;
  std::map<std::string, bool, std::less<>> asked_for_map_;
};

}  // namespace redoubt::server
