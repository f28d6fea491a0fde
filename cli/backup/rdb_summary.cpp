#include "cli/backup/rdb_summary.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "cli/backup/progress.h"
#include "common/base/files.h"
#include "common/base/time.h"
#include "common/rdb/own_types.h"
#include "common/rdb/values.h"

namespace redoubt::cli {

Status RdbSummary::on_key(const rdb::KeyHeader& key, rdb::Reader& value) {
  ++keys;
  ++(rdb::is_own(key.type) ? own_types_[key.type] : kinds_[rdb::kind_of(key.type)]);
  expiring_ += key.expiry.has_value();
  highest_db = std::max(highest_db, key.db);
  return rdb::skip_value(value, key.type);
}

Status RdbSummary::on_function(std::string_view code) {
  ++functions_;
  definitions.add_library(code);
  return {};
}

void RdbSummary::on_module_state(std::string_view module) {
  modules_ += fmt::format(", state of module {} that Redoubt does not load", module);
}

std::string RdbSummary::summary() const {
  std::string kinds;
  const auto list = [&](const auto& counts) {
    for (const auto& [kind, count] : counts) {
      kinds += fmt::format("{}{} {}", kinds.empty() ? "" : ", ", count, name_of(kind));
    }
  };
  list(kinds_);
  list(own_types_);
  std::string text = fmt::format("{} keys", keys);
  if (keys > 0) text += fmt::format(" ({}), {} with an expiry", kinds, expiring_);
  if (functions_ > 0) text += fmt::format(", {} function libraries", functions_);
  return text + modules_;
}

bool has_expired(const rdb::KeyHeader& key) { return key.expiry && *key.expiry <= wall_now(); }

Status visit_rdb_file(const std::string& path, std::string_view doing, rdb::FileVisitor& visitor) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat facts{};
  if (!file || ::fstat(file.get(), &facts) != 0) return errno_error("cannot open " + path);
  Progress progress(fmt::format("{} {}", doing, path), facts.st_size);
  rdb::Reader in([&, read = rdb::descriptor_source(file.get())](std::span<char> room) -> Result<std::size_t> {
    const std::size_t size = TRY(read(room));
    progress.advance(size);
    return size;
  });
  if (const Result<int> version = rdb::read_file(in, visitor); !version)
    return error("{}: {}", path, version.error().message);
  return {};
}

}  // namespace redoubt::cli
