// A HyperLogLog is an ordinary string, byte for byte the one Redis makes, because clients copy it with GET and SET.
// - A 16-byte header ("HYLL", the form, a cached count) comes before 16,384 registers.
// - The dense form packs 6 bits a register. The sparse form is run-length coded and turns dense past a limit.
// - Any string may be passed to is_valid(). The rest need a valid one, and report sparse runs that do not add up.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace redoubt::server::hyperloglog {

constexpr std::size_t kRegisters = 16384;
constexpr std::size_t kHeaderSize = 16;
constexpr std::size_t kDenseSize = kHeaderSize + kRegisters * 6 / 8;

using Registers = std::array<std::uint8_t, kRegisters>;

// What one element tells: the register that it falls in is at least `rank`.
struct Observation {
  std::uint16_t index;
  std::uint8_t rank;
};
Observation observe(std::string_view element);

enum class Update { kUnchanged, kRaised, kCorrupt };

std::string make_empty();
bool is_valid(std::string_view sketch);
bool is_dense(std::string_view sketch);

Update raise_dense(std::span<char> sketch, Observation seen);
// Takes either form. A sparse sketch that would pass `sparse_limit` bytes turns dense.
Update raise(std::string& sketch, Observation seen, std::size_t sparse_limit);
// Keeps the header, and replaces the rest.
void store_dense(std::string& sketch, const Registers& registers);

// Raises each of `registers` to the sketch's own.
[[nodiscard]] bool merge_into(Registers& registers, std::string_view sketch);
std::uint64_t estimate(const Registers& registers);
std::optional<std::uint64_t> estimate(std::string_view sketch);

std::optional<std::uint64_t> cached_count(std::string_view sketch);
void cache_count(std::span<char> sketch, std::uint64_t count);
void forget_count(std::span<char> sketch);

// The runs of a sparse sketch as text: "Z:100 v:3,1 z:20".
std::string describe_runs(std::string_view sketch);

}  // namespace redoubt::server::hyperloglog
