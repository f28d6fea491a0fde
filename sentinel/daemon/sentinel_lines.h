#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/base/result.h"
#include "sentinel/options/options.h"

namespace redoubt::sentinel {

// The config lines that start with `sentinel`. As in Redis, a group's `monitor` line need not come first.
class SentinelLines {
 public:
  using Words = std::span<const std::string>;

  explicit SentinelLines(Options& options) : options_(options) {}

  Status apply(Words words);

  std::vector<net::Address> known_sentinels;
  std::vector<std::string> ignored;

 private:
  Status apply_global(const std::string& name, const std::string& value);
  Status apply_setting(Seed& seed, const std::string& name, const std::string& value);
  Status apply_address(Seed& seed, const std::string& name, Words words);

  Options& options_;
};

}  // namespace redoubt::sentinel
