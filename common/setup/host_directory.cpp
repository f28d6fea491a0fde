#include "common/setup/host_directory.h"

#include <filesystem>

#include "common/base/files.h"
#include "common/setup/install_file.h"
#include "common/topology/json.h"

namespace redoubt::setup {

ProxyDirectory HostDirectory::proxies() const {
  return {(std::filesystem::path(path) / "../../redoubt-proxy").lexically_normal()};
}

Result<HostRecord> load_record(const HostDirectory& directory) {
  Result<HostRecord> record = json::decode<HostRecord>(TRY(read_file(directory.record())));
  if (!record) return error("{} is damaged: {}", directory.record(), record.error().message);
  return record;
}

Status save_record(const HostDirectory& directory, const HostRecord& record) {
  return install_file(directory.record(), json::encode(record) + "\n", 0640);
}

}  // namespace redoubt::setup
