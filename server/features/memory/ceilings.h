// The limits that the system puts on the node's memory, and how near it is to each.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace redoubt::server {

struct Ceiling {
  enum class Kind { kHost, kCgroup, kAddressSpace, kDataSegment };

  // Cgroups v1 spell "no limit" as a huge number. Sums of smaller figures cannot overflow.
  static constexpr std::int64_t kUnlimited = std::int64_t{1} << 60;

  Kind kind = Kind::kHost;
  std::int64_t limit = kUnlimited;
  std::int64_t used = 0;  // By every process under it, without the caches that the kernel can reclaim.

  std::int64_t room() const { return limit - used; }
  // The room that writes must leave, for replies, deletes, and replicas that run a little larger than their primary.
  std::int64_t reserve() const;
  std::int64_t room_for_writes() const { return room() - reserve(); }
  bool is_of_addresses() const { return kind == Kind::kAddressSpace || kind == Kind::kDataSegment; }
  std::string_view name() const;  // For INFO.
  std::string describe() const;   // For people.
};

// The number after `name` at the start of a line, as in /proc/meminfo and memory.stat. "kB" is applied.
std::optional<std::int64_t> parse_figure(std::string_view text, std::string_view name);

struct CgroupDirectory {
  std::string path;
  bool is_v2;
  bool operator==(const CgroupDirectory&) const = default;
};
// Where the process's memory cgroup and its ancestors may be, from /proc/self/cgroup and /proc/self/mountinfo.
std::vector<CgroupDirectory> find_cgroups(std::string_view memberships, std::string_view mounts);

class Ceilings {
 public:
  // Any of them may change while the node runs, so each call reads them anew.
  std::vector<Ceiling> read();

 private:
  std::string memberships_;
  std::vector<CgroupDirectory> cgroups_;
};

}  // namespace redoubt::server
