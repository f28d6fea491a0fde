#include "server/features/memory/huge_pages.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <fstream>
#include <thread>
#include <vector>

#include "common/base/files.h"
#include "common/config/settings.h"
#include "server/data/keyspace/allocator.h"
#include "server/engine/registry.h"
#include "server/engine/ticker.h"

namespace redoubt::server {
namespace {

constexpr std::uintptr_t kHugeBytes = 2 << 20;
constexpr long kPageBytes = 4096;
constexpr std::size_t kLeastGrowth = 16 << 20;
constexpr int kCollapse = 25;  // MADV_COLLAPSE, of Linux 6.1, which glibc 2.36 does not name.

struct Mapping {
  std::uintptr_t begin;
  std::uintptr_t end;
};

bool system_allows() {
  if (std::string_view(allocator_name()) == "sanitizer") return false;  // Its terabytes of shadow would be walked too.
  const Result<std::string> mode = read_file("/sys/kernel/mm/transparent_hugepage/enabled");
  return mode && mode->find("[never]") == std::string::npos && ::sysconf(_SC_PAGESIZE) == kPageBytes &&
         ::madvise(nullptr, 0, kCollapse) == 0;
}

std::vector<Mapping> anonymous_mappings() {
  std::vector<Mapping> mappings;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    Mapping mapping{};
    std::uintptr_t inode = 1;
    std::sscanf(line.c_str(), "%" SCNxPTR "-%" SCNxPTR " rw-p %*s %*s %" SCNuPTR, &mapping.begin, &mapping.end, &inode);
    if (inode == 0) mappings.push_back(mapping);
  }
  return mappings;
}

bool nearly_all_resident(void* stretch) {
  constexpr std::ptrdiff_t kMostMissing = 12;
  unsigned char pages[kHugeBytes / kPageBytes];
  return ::mincore(stretch, kHugeBytes, pages) == 0 &&
         std::ranges::count_if(pages, [](unsigned char page) { return (page & 1) == 0; }) <= kMostMissing;
}

}  // namespace

HugePages::HugePages(Registry& registry, net::Threads& threads, Ticker& ticker) : threads_(threads), ticker_(ticker) {
  registry.settings.add({.name = "disable-thp",
                         .value = config::boolean(disabled_),
                         .help = "Whether to keep the node's memory out of transparent huge pages.",
                         .startup_only = true});
}

HugePages::~HugePages() { interrupted_ = true; }

void HugePages::start() {
  if (disabled_) {
    ::prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  } else if (system_allows()) {
    ticker_.tick.connect([this] { consider_a_pass(); });
  }
}

void HugePages::consider_a_pass() {
  const net::Threads::Forks& forks = threads_.forks();
  // Collapsing a page that a child shares would copy it. Writing to one splits it, so a pass follows each fork.
  if (forks.running > 0) interrupted_ = true;
  if (forks.running > 0 || passing_) return;
  const std::size_t used = used_memory();
  used_at_last_pass_ = forks_at_last_pass_ == forks.total ? std::min(used, used_at_last_pass_) : 0;
  if (used - used_at_last_pass_ < std::max(kLeastGrowth, used / 32)) return;
  used_at_last_pass_ = used;
  forks_at_last_pass_ = forks.total;
  interrupted_ = false;
  passing_ = true;
  if (!worker_) worker_ = threads_.start_worker("huge-pages");
  worker_->post([this] {
    run_pass();
    passing_ = false;
  });
}

void HugePages::run_pass() {
  for (const auto [begin, end] : anonymous_mappings()) {
    for (std::uintptr_t at = (begin + kHugeBytes - 1) & ~(kHugeBytes - 1); at + kHugeBytes <= end; at += kHugeBytes) {
      if (interrupted_) return;
      auto* const stretch = reinterpret_cast<void*>(at);
      if (!nearly_all_resident(stretch)) continue;
      const Instant began = monotonic_now();
      if (::madvise(stretch, kHugeBytes, kCollapse) != 0 && errno == ENOMEM) return;
      // Page faults wait while a stretch is copied, so they get most of the time.
      if (const Micros took = monotonic_now() - began; took > Micros(50)) std::this_thread::sleep_for(2 * took);
    }
  }
}

}  // namespace redoubt::server
