// The memory of the real process: its allocator, /proc and its cgroups.
#pragma once

#include "server/features/memory/memory_gauge.h"

namespace redoubt::server {

class ProcessMemory final : public MemoryGauge {
 public:
  std::size_t used() const override;
  std::size_t buffers() const override;
  void recount() override;
  std::vector<Ceiling> ceilings() override;
  void release_pages() override;
  void release_addresses() override;
  Footprint footprint() const override;
  std::string allocator_statistics() const override;

 private:
  Ceilings ceilings_;
};

}  // namespace redoubt::server
