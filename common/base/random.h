#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace redoubt {

// From the system's secure generator: for ids, tokens and challenges.
std::string random_hex(std::size_t digits);
std::uint64_t random_seed();

// The same, for code that the simulator must be able to replay.
class Entropy {
 public:
  virtual ~Entropy() = default;
  virtual std::string hex(std::size_t digits) = 0;
  virtual std::uint64_t seed() = 0;
};

Entropy& system_entropy();

// A quick, seedable generator (SplitMix64) for sampling and simulation. Not for secrets.
class Random {
 public:
  using result_type = std::uint64_t;
  explicit Random(std::uint64_t seed) : state_(seed) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return ~result_type{0}; }
  result_type operator()() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }
  std::uint64_t below(std::uint64_t bound) { return (static_cast<unsigned __int128>((*this)()) * bound) >> 64; }
  double fraction() { return static_cast<double>((*this)() >> 11) * 0x1p-53; }

 private:
  std::uint64_t state_;
};

}  // namespace redoubt
