// MEMORY, and INFO's Memory section.
#pragma once

#include <cstddef>

namespace redoubt::server {

class Clients;
class Evictor;
class InfoWriter;
class MemoryGauge;
class Ticker;
struct Registry;

class MemoryReport {
 public:
  struct Figures {
    std::size_t used;
    std::size_t peak;
    std::size_t startup;
    std::size_t resident;
    std::size_t clients;
    std::size_t buffers;  // All that does not count against maxmemory, those of clients included.
    std::size_t dataset;
    std::size_t machine;
  };

  MemoryReport(Registry& registry, Ticker& ticker, MemoryGauge& gauge, const Clients& clients, const Evictor& evictor);
  void start();

  Figures measure();
  MemoryGauge& gauge() { return gauge_; }

 private:
  void write_info(InfoWriter& info);

  MemoryGauge& gauge_;
  const Clients& clients_;
  const Evictor& evictor_;
  std::size_t startup_ = 0;
  std::size_t peak_ = 0;
};

}  // namespace redoubt::server
