#include "server/features/memory/ceilings.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "common/base/files.h"
#include "common/base/split.h"
#include "common/base/text.h"
#include "common/memory/regions.h"

namespace redoubt::server {
namespace {

using Kind = Ceiling::Kind;

constexpr std::int64_t kMegabyte = 1 << 20;
constexpr std::int64_t kUnlimited = Ceiling::kUnlimited;

std::string text_of(const std::string& path) {
  Result<std::string> text = read_file(path);
  return text ? text.take() : "";
}

std::optional<std::int64_t> parse_bytes(std::string_view text) {
  text = trim(text);
  const std::int64_t unit = text.ends_with(" kB") ? 1024 : 1;
  const std::int64_t count = parse_integer(text.substr(0, text.find(' '))).value_or(-1);
  return count < 0 || count >= kUnlimited / unit ? std::nullopt : std::optional(count * unit);
}

bool lists_memory(std::string_view controllers) { return std::ranges::count(split(controllers, ','), "memory") > 0; }

// `root` is the cgroup that is mounted at `point`.
void add_with_ancestors(std::vector<CgroupDirectory>& found, std::string_view cgroup, std::string_view root,
                        std::string_view point, bool is_v2) {
  if (root != "/" && (cgroup == root || cgroup.starts_with(std::string(root) + '/'))) cgroup.remove_prefix(root.size());
  if (!cgroup.starts_with('/') || cgroup == "/" || cgroup.starts_with("/..")) cgroup = "";
  for (;; cgroup = cgroup.substr(0, cgroup.rfind('/'))) {
    CgroupDirectory directory{fmt::format("{}{}", point, cgroup), is_v2};
    if (std::ranges::count(found, directory) == 0) found.push_back(std::move(directory));
    if (cgroup.empty()) return;
  }
}

std::optional<Ceiling> read_cgroup(const CgroupDirectory& directory) {
  const auto file = [&](std::string_view name) { return text_of(fmt::format("{}/memory.{}", directory.path, name)); };
  const std::string own_limit = file(directory.is_v2 ? "max" : "limit_in_bytes");
  if (own_limit.empty()) return std::nullopt;
  std::int64_t limit = parse_bytes(own_limit).value_or(kUnlimited);
  // Past memory.high the kernel stalls the process, which for a node is as bad as an end.
  if (directory.is_v2) limit = std::min(limit, parse_bytes(file("high")).value_or(kUnlimited));
  if (directory.is_v2 && limit == kUnlimited) return std::nullopt;
  const std::string stat = file("stat");
  const auto figure = [&](std::string_view name) { return parse_figure(stat, name).value_or(0); };
  // That of an ancestor which a container cannot see.
  limit = std::min(limit, parse_figure(stat, "hierarchical_memory_limit").value_or(kUnlimited));
  if (limit == kUnlimited) return std::nullopt;
  const std::int64_t charged = parse_bytes(file(directory.is_v2 ? "current" : "usage_in_bytes")).value_or(0);
  const std::int64_t reclaimable = directory.is_v2
                                       ? figure("active_file") + figure("inactive_file") + figure("slab_reclaimable")
                                       : figure("total_active_file") + figure("total_inactive_file") +
                                             parse_bytes(file("kmem.usage_in_bytes")).value_or(0);
  return Ceiling{Kind::kCgroup, limit, std::max<std::int64_t>(charged - reclaimable, 0)};
}

std::optional<Ceiling> read_rlimit(Kind kind) {
  rlimit limit{};
  if (::getrlimit(kind == Kind::kAddressSpace ? RLIMIT_AS : RLIMIT_DATA, &limit) != 0) return std::nullopt;
  if (std::cmp_greater_equal(limit.rlim_cur, kUnlimited)) return std::nullopt;
  const auto mapped = parse_figure(text_of("/proc/self/status"), kind == Kind::kAddressSpace ? "VmSize:" : "VmData:");
  if (!mapped) return std::nullopt;
  // The next region is counted little by little as the last one fills, so that it never comes as a surprise.
  const std::size_t coming = blocks::kRegionBytes - std::min(blocks::kRegionBytes, blocks::unused_address_space());
  return Ceiling{kind, static_cast<std::int64_t>(limit.rlim_cur), *mapped + static_cast<std::int64_t>(coming)};
}

std::optional<Ceiling> read_host() {
  const std::string meminfo = text_of("/proc/meminfo");
  const auto total = parse_figure(meminfo, "MemTotal:");
  const auto available = parse_figure(meminfo, "MemAvailable:");
  if (!total || !available) return std::nullopt;
  return Ceiling{Kind::kHost, *total, *total - *available};
}

}  // namespace

std::int64_t Ceiling::reserve() const {
  return std::clamp(limit / (kind == Kind::kHost ? 32 : 16), std::min(32 * kMegabyte, limit / 4), 512 * kMegabyte);
}

std::string_view Ceiling::name() const {
  constexpr std::string_view kNames[] = {"host", "cgroup", "address_space", "data_segment"};
  return kNames[static_cast<int>(kind)];
}

std::string Ceiling::describe() const {
  constexpr std::string_view kTitles[] = {"the host's memory", "the cgroup's memory limit",
                                          "the limit on address space (RLIMIT_AS)",
                                          "the limit on the data segment (RLIMIT_DATA)"};
  return fmt::format("{} is {} MB, of which {} MB are in use", kTitles[static_cast<int>(kind)], limit / kMegabyte,
                     used / kMegabyte);
}

std::optional<std::int64_t> parse_figure(std::string_view text, std::string_view name) {
  for (const std::string_view line : split(text, '\n')) {
    if (line.substr(0, line.find_first_of(" \t")) == name) return parse_bytes(line.substr(name.size()));
  }
  return std::nullopt;
}

std::vector<CgroupDirectory> find_cgroups(std::string_view memberships, std::string_view mounts) {
  std::vector<CgroupDirectory> found;
  for (const std::string_view membership : split(memberships, '\n')) {
    // "id:controllers:path", with no controllers in v2.
    const std::vector<std::string_view> parts = split(membership, ':');
    if (parts.size() < 3 || (!parts[1].empty() && !lists_memory(parts[1]))) continue;
    const bool is_v2 = parts[1].empty();
    const std::string_view cgroup = membership.substr(parts[0].size() + parts[1].size() + 2);
    for (const std::string_view mount : split(mounts, '\n')) {
      // "id parent device root point options ... - type source options"
      const std::vector<std::string_view> fields = split(mount, ' ');
      if (fields.size() < 10) continue;
      const std::string_view type = fields[fields.size() - 3];
      if (is_v2 ? type == "cgroup2" : type == "cgroup" && lists_memory(fields.back())) {
        add_with_ancestors(found, cgroup, fields[3], fields[4], is_v2);
      }
    }
    // Some sandboxes show the files in the usual place, and list no such mount.
    add_with_ancestors(found, cgroup, "/", is_v2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory", is_v2);
  }
  return found;
}

std::vector<Ceiling> Ceilings::read() {
  if (std::string memberships = text_of("/proc/self/cgroup"); memberships != memberships_) {
    memberships_ = std::move(memberships);
    cgroups_ = find_cgroups(memberships_, text_of("/proc/self/mountinfo"));
  }
  std::vector<Ceiling> ceilings;
  const auto add = [&](const std::optional<Ceiling>& ceiling) {
    if (ceiling) ceilings.push_back(*ceiling);
  };
  add(read_host());
  add(read_rlimit(Kind::kAddressSpace));
  add(read_rlimit(Kind::kDataSegment));
  for (const CgroupDirectory& directory : cgroups_) add(read_cgroup(directory));
  return ceilings;
}

}  // namespace redoubt::server
