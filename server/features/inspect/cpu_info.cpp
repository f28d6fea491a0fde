#include "server/features/inspect/cpu_info.h"

#include <sys/resource.h>

#include <utility>

#include "server/engine/info.h"

namespace redoubt::server {
namespace {

void write_cpu(InfoWriter& info) {
  for (const auto& [who, suffix] :
       {std::pair(RUSAGE_SELF, ""), {RUSAGE_CHILDREN, "_children"}, {RUSAGE_THREAD, "_main_thread"}}) {
    rusage usage{};
    ::getrusage(who, &usage);
    for (const auto& [mode, spent] : {std::pair("sys", usage.ru_stime), {"user", usage.ru_utime}}) {
      info.field(fmt::format("used_cpu_{}{}", mode, suffix), fmt::format("{}.{:06}", spent.tv_sec, spent.tv_usec));
    }
  }
}

}  // namespace

void add_cpu_info(Info& sections) { sections.add("CPU", write_cpu); }

}  // namespace redoubt::server
