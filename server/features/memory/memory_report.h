// MEMORY, and INFO's Memory section.
#pragma once

#include "server/engine/server.h"

namespace redoubt::server {

class InfoWriter;

class MemoryReport final : public Module {
 public:
  struct Figures {
    std::size_t used;
    std::size_t peak;
    std::size_t startup;
    std::size_t resident;
    std::size_t clients;
    std::size_t buffers;  // All that does not count against maxmemory, those of clients included.
    std::size_t dataset;
  };

  explicit MemoryReport(Server& server);
  void start() override;

  Figures measure();

 private:
  void write_info(InfoWriter& info);

  Server& server_;
  std::size_t startup_ = 0;
  std::size_t peak_ = 0;
};

}  // namespace redoubt::server
