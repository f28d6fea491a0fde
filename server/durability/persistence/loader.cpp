#include "server/durability/persistence/loader.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "server/data/keyspace/databases.h"
#include "server/durability/persistence/draft_file.h"
#include "server/durability/persistence/snapshot.h"
#include "server/durability/persistence/storage.h"
#include "server/engine/dispatcher.h"
#include "server/engine/info.h"

namespace redoubt::server {

Loader::Loader(net::Scheduler& scheduler, Disk& disk, const Databases& databases, Dispatcher& dispatcher,
               Clients& clients, Storage& storage)
    : scheduler_(scheduler),
      disk_(disk),
      databases_(databases),
      dispatcher_(dispatcher),
      storage_(storage),
      client_(clients, Origin::kStream) {}

Status Loader::load_rdb(const std::string& path) {
  const std::unique_ptr<File> file = TRY(disk_.open(path, O_RDONLY));
  total_bytes_ = file->size();
  rdb::Reader in([&](std::span<char> room) -> Result<std::size_t> {
    const std::size_t size = TRY(file->read(room));
    TRY(on_progress(loaded_bytes_ + size));
    return size;
  });
  if (const Status loaded = on_snapshot(in); !loaded) return error("{}: {}", path, loaded.error().message);
  if (in.offset() < total_bytes_)
    log::warn("{}: the bytes after offset {} are not part of the snapshot", path, in.offset());
  return {};
}

Status Loader::load_aof(const std::vector<std::string>& paths, bool cut_torn_tail) {
  for (const std::string& path : paths) total_bytes_ += size_of_file(disk_, path);
  for (const std::string& path : paths) {
    client_.db = 0;
    const aof::Extent extent = TRY(aof::read_file(disk_, path, *this));
    earlier_files_bytes_ += extent.file_bytes;
    if (!extent.torn()) continue;
    if (&path != &paths.back()) {
      return error("{}: at offset {}: the file is cut short, and is not the last of the AOF", path, extent.whole_bytes);
    }
    if (!cut_torn_tail) {
      return error("{}: at offset {}: the end is torn; run `redoubt check --repair`, or set aof-load-truncated yes",
                   path, extent.whole_bytes);
    }
    TRY(aof::cut_torn_tail(disk_, path, extent));
    has_cut_ = true;
    log::warn("{}: cut a torn end of {} bytes at offset {}", path, extent.file_bytes - extent.whole_bytes,
              extent.whole_bytes);
  }
  return {};
}

Status Loader::on_snapshot(rdb::Reader& in) {
  if (std::exchange(applied_any_, true)) return Error{"at offset 0: only the AOF's first file may hold a snapshot"};
  Snapshot snapshot = TRY(load_snapshot(storage_.codecs(), in, databases_.count()));
  position_ = snapshot.extras.position;
  return storage_.install(std::move(snapshot));
}

// The log holds only commands that succeeded, so one that fails now would leave data out.
Status Loader::on_command(resp::Argv argv) {
  applied_any_ = true;
  if (position_) position_->exact = false;
  client_.output().clear();
  if (dispatcher_.execute(client_, argv) == Dispatcher::Outcome::kAnswered) return {};
  const std::string_view reply = client_.output().view();
  return error("cannot apply {} {}: {}", escape_controls(argv[0].substr(0, 64)),
               quote(argv.size() > 1 ? argv[1].substr(0, 256) : ""),
               escape_controls(reply.substr(0, reply.find('\r')).substr(reply.empty() ? 0 : 1)));
}

Status Loader::on_progress(std::uint64_t offset) {
  loaded_bytes_ = earlier_files_bytes_ + offset;
  if (scheduler_.now() - last_turn_ < Millis(10)) return {};
  scheduler_.poll();
  last_turn_ = scheduler_.now();
  return {};
}

std::optional<StoredPosition> Loader::position() const {
  return position_ && is_plausible(*position_, databases_.count()) ? position_ : std::nullopt;
}

void Loader::write_info(InfoWriter& info) const {
  const double done =
      static_cast<double>(loaded_bytes_) / static_cast<double>(std::max<std::uint64_t>(total_bytes_, 1));
  const double seconds = std::chrono::duration<double>(scheduler_.wall() - began_).count();
  info.field("loading_start_time", count_of(began_) / 1000);
  info.field("loading_total_bytes", total_bytes_);
  info.field("loading_loaded_bytes", loaded_bytes_);
  info.field("loading_loaded_perc", fmt::format("{:.2f}", 100 * done));
  info.field("loading_eta_seconds", done > 0 ? static_cast<std::int64_t>(seconds / done - seconds) : 1);
}

}  // namespace redoubt::server
