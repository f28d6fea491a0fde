#include "server/durability/replication/full_copy.h"

#include <optional>

#include "common/base/paced_io.h"
#include "common/base/text.h"
#include "server/data/keyspace/disposal.h"
#include "server/durability/persistence/draft_file.h"
#include "server/durability/persistence/snapshot.h"
#include "server/durability/persistence/storage.h"

namespace redoubt::server {
namespace {

constexpr std::string_view kMarkPrefix = "$EOF:";
constexpr std::size_t kMarkBytes = 40;
constexpr std::size_t kPieceBytes = 256 * 1024;

}  // namespace

CopySender::CopySender(net::Scheduler& scheduler, Handlers handlers)
    : handlers_(std::move(handlers)), timer_(scheduler, net::Urgency::kUrgent) {}

CopySender::~CopySender() {
  child_.reset();
  close_later(std::move(file_));
}

Result<std::unique_ptr<CopySender>> CopySender::start(const Services& services, bool diskless, Handlers handlers) {
  std::unique_ptr<CopySender> sender(new CopySender(services.scheduler, std::move(handlers)));
  TRY(diskless ? sender->start_through_pipe(services) : sender->start_through_file(services));
  return sender;
}

Status CopySender::start_through_pipe(const Services& services) {
  const std::string mark = services.entropy.hex(kMarkBytes);
  const auto write_copy = [&](const net::Threads::Sink& out) -> Status {
    TRY(out(std::string(kMarkPrefix) + mark + "\r\n"));
    TRY(services.storage.write_snapshot(out));
    return out(mark);
  };
  auto forked = TRY(services.threads.fork_to_pipe(write_copy, std::bind_front(&CopySender::on_child_exit, this)));
  child_ = std::move(forked.child);
  pipe_ = std::move(forked.output);
  const auto on_data = [this] {
    ByteBuffer& input = pipe_->input();
    handlers_.on_bytes(input.view());
    input.consume(input.size());
  };
  const auto on_close = [this](const net::Disconnect&) {
    pipe_.reset();
    if (!child_) finish({});
  };
  pipe_->start({.on_data = on_data, .on_close = on_close, .urgency = net::Urgency::kUrgent});
  return {};
}

Status CopySender::start_through_file(const Services& services) {
  file_ = TRY(services.disk.open_nameless());
  const auto write_copy = [&] {
    PacedWriter paced(*file_);
    return services.storage.write_snapshot([&](std::string_view bytes) { return paced.write(bytes); });
  };
  child_ = TRY(services.threads.fork_to_file(*file_, write_copy, std::bind_front(&CopySender::on_child_exit, this)));
  return {};
}

void CopySender::set_paused(bool paused) {
  if (std::exchange(paused_, paused) == paused) return;
  if (pipe_) paused ? pipe_->pause_reading() : pipe_->resume_reading();
  if (file_ && !child_ && !paused) timer_.after(Micros(0), [this] { send_file(); });
}

void CopySender::on_child_exit(Status outcome) {
  child_.reset();
  if (!outcome) return finish(std::move(outcome));
  if (file_) {
    handlers_.on_bytes(fmt::format("${}\r\n", file_->size()));
    file_->rewind();
    send_file();
  } else if (!pipe_) {
    finish({});
  }
}

void CopySender::send_file() {
  if (paused_) return;
  std::string piece(kPieceBytes, '\0');
  const Result<std::size_t> size = file_->read(piece);
  if (!size) return finish(size.error());
  if (*size == 0) return finish({});
  handlers_.on_bytes({piece.data(), *size});
  timer_.after(Micros(0), [this] { send_file(); });
}

void CopySender::finish(Status outcome) { std::exchange(handlers_.on_done, nullptr)(std::move(outcome)); }

struct CopyReceiver::Load {
  static Result<Snapshot> read(const net::Threads::Source& source, const Codecs& codecs, std::size_t databases,
                               ForeignKeys foreign, const std::string& mark, std::int64_t total) {
    // The source must end where the frame does: a snapshot cut short would otherwise wait for more.
    std::uint64_t left = total < 0 ? UINT64_MAX : static_cast<std::uint64_t>(total);
    rdb::Reader in([&](std::span<char> room) -> Result<std::size_t> {
      const std::size_t size = left == 0 ? 0 : TRY(source(room));
      left -= size;
      return size;
    });
    Snapshot snapshot = TRY(load_snapshot(codecs, in, databases, foreign));
    const bool is_whole = total < 0 ? TRY(in.raw(mark.size())) == mark : left == 0;
    if (!is_whole || !in.unread().empty()) return error("the snapshot does not end where its frame does");
    return snapshot;
  }

  std::optional<Result<Snapshot>> result;
  std::shared_ptr<void> thread;  // Last, so that the thread has ended before its result is destroyed.
};

Result<std::unique_ptr<CopyReceiver>> CopyReceiver::start(net::Threads& threads, const Codecs& codecs,
                                                          std::string_view header, std::size_t databases,
                                                          ForeignKeys foreign, Handlers handlers) {
  std::unique_ptr<CopyReceiver> receiver(new CopyReceiver());
  std::string mark;
  if (header.starts_with(kMarkPrefix) && header.size() == kMarkPrefix.size() + kMarkBytes) {
    mark = header.substr(kMarkPrefix.size());
  } else {
    receiver->total_ = header.starts_with('$') ? parse_integer(header.substr(1)).value_or(-1) : -1;
    if (receiver->total_ < 0) return error("expected a snapshot, but got {}", quote(header.substr(0, 200)));
  }

  const auto load = receiver->load_ = std::make_shared<Load>();
  const auto work = [load = load.get(), &codecs, databases, foreign, mark,
                     total = receiver->total_](const net::Threads::Source& source) {
    load->result = Load::read(source, codecs, databases, foreign, mark, total);
  };
  auto reader = TRY(threads.start_reader("full-copy", work));
  load->thread = std::move(reader.thread);
  receiver->pipe_ = std::move(reader.input);
  receiver->pipe_->start({.on_writable = std::move(handlers.on_room),
                          .on_close = [load = load.get(), done = std::move(handlers.on_done)](const net::Disconnect&) {
                            load->thread.reset();
                            done(std::move(*load->result));
                          }});
  return receiver;
}

CopyReceiver::~CopyReceiver() {
  pipe_.reset();
  if (load_) dispose_later(std::move(load_));
}

std::size_t CopyReceiver::feed(std::string_view bytes) {
  if (total_ >= 0) bytes = bytes.substr(0, static_cast<std::uint64_t>(total_) - received_);
  pipe_->write(bytes);
  received_ += bytes.size();
  return bytes.size();
}

bool CopyReceiver::wants_more() const {
  return pipe_->queued() < kCopyWindowBytes && (total_ < 0 || received_ < static_cast<std::uint64_t>(total_));
}

}  // namespace redoubt::server
