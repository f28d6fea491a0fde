// Every fault. Each ends by itself, and a majority of the sentinels always keeps its disks.
#pragma once

#include "tests/sim/actors/administrator.h"

namespace redoubt::sim {

class Nemesis {
 public:
  static constexpr Millis kLongestFault{1500};

  Nemesis(Fleet& fleet, Administrator& administrator);
  void relent();

 private:
  void keep_striking();
  void keep_meddling();
  void strike(Host& victim);
  Host& choose_victim();
  Micros duration();
  void crash(Host& host, bool lose_disk);
  void crash_many();
  void partition(const Host& victim);
  void split();
  void change_weather();
  void jump_clock(Host& host);
  void count(const char* fault, const Host* victim = nullptr);

  Fleet& fleet_;
  World& world_;
  Administrator& administrator_;
  bool active_ = true;
};

}  // namespace redoubt::sim
