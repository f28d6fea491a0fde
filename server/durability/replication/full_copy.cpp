#include "server/durability/replication/full_copy.h"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <thread>

#include "common/base/files.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/os/asio_loop.h"
#include "server/data/keyspace/disposal.h"
#include "server/durability/persistence/child_process.h"
#include "server/durability/persistence/snapshot.h"
#include "server/durability/persistence/storage.h"

namespace redoubt::server {
namespace {

constexpr std::string_view kMarkPrefix = "$EOF:";
constexpr std::size_t kMarkBytes = 40;
constexpr std::size_t kPieceBytes = 256 * 1024;

struct Pipe {
  std::unique_ptr<net::Connection> ours;
  Descriptor theirs;  // Blocking.
};

Result<Pipe> open_pipe(net::EventLoop& loop) {
  auto [ours, theirs] = TRY(socket_pair());
  return Pipe{dynamic_cast<os::AsioLoop&>(loop).adopt(std::move(ours)), std::move(theirs)};
}

Result<Descriptor> open_nameless_file() {
  char name[] = "temp-copy-XXXXXX";
  Descriptor file(::mkstemp(name));
  if (!file) return errno_error("cannot create a file for the copy");
  ::unlink(name);
  return file;
}

}  // namespace

CopySender::CopySender(net::EventLoop& loop, Handlers handlers) : handlers_(std::move(handlers)), timer_(loop) {}
CopySender::~CopySender() = default;

Result<std::unique_ptr<CopySender>> CopySender::start(net::EventLoop& loop, const Storage& storage, bool diskless,
                                                      Handlers handlers) {
  std::unique_ptr<CopySender> sender(new CopySender(loop, std::move(handlers)));
  CopySender* const self = sender.get();
  Pipe pipe;
  if (diskless) {
    pipe = TRY(open_pipe(loop));
  } else {
    self->file_ = TRY(open_nameless_file());
  }
  const int out = diskless ? pipe.theirs.get() : self->file_.get();
  const std::string mark = diskless ? random_hex(kMarkBytes) : "";
  const auto write_copy = [&]() -> Status {
    if (diskless) TRY(write_all(out, std::string(kMarkPrefix) + mark + "\r\n"));
    TRY(storage.write_snapshot([out](std::string_view bytes) { return write_all(out, bytes); }));
    return write_all(out, mark);
  };
  self->child_ =
      TRY(ChildProcess::start(loop, {out}, write_copy, [self](Status end) { self->on_child_exit(std::move(end)); }));
  if (!diskless) return sender;

  self->pipe_ = std::move(pipe.ours);
  self->pipe_->start({.on_data =
                          [self] {
                            ByteBuffer& input = self->pipe_->input();
                            self->handlers_.on_bytes(input.view());
                            input.consume(input.size());
                          },
                      .on_close =
                          [self](const net::Disconnect&) {
                            self->pipe_.reset();
                            if (!self->child_) self->finish({});
                          }});
  return sender;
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
    handlers_.on_bytes(fmt::format("${}\r\n", ::lseek(file_.get(), 0, SEEK_END)));
    ::lseek(file_.get(), 0, SEEK_SET);
    send_file();
  } else if (!pipe_) {
    finish({});
  }
}

void CopySender::send_file() {
  if (paused_) return;
  std::string piece(kPieceBytes, '\0');
  const Result<std::size_t> size = rdb::descriptor_source(file_.get())(piece);
  if (!size) return finish(size.error());
  if (*size == 0) return finish({});
  handlers_.on_bytes({piece.data(), *size});
  timer_.after(Micros(0), [this] { send_file(); });
}

void CopySender::finish(Status outcome) { std::exchange(handlers_.on_done, nullptr)(std::move(outcome)); }

struct CopyReceiver::Load {
  ~Load() {
    if (thread.joinable()) thread.join();
  }

  static Result<Snapshot> read(int fd, std::size_t databases, const std::string& mark, std::int64_t total) {
    // The source must end where the frame does: a snapshot cut short would otherwise wait for more.
    std::uint64_t left = total < 0 ? UINT64_MAX : static_cast<std::uint64_t>(total);
    rdb::Reader in([&, source = rdb::descriptor_source(fd)](std::span<char> room) -> Result<std::size_t> {
      const std::size_t size = left == 0 ? 0 : TRY(source(room));
      left -= size;
      return size;
    });
    Snapshot snapshot = TRY(load_snapshot(in, databases));
    const bool is_whole = total < 0 ? TRY(in.raw(mark.size())) == mark : left == 0;
    if (!is_whole || !in.unread().empty()) return error("the snapshot does not end where its frame does");
    return snapshot;
  }

  std::optional<Result<Snapshot>> result;
  std::thread thread;
};

Result<std::unique_ptr<CopyReceiver>> CopyReceiver::start(net::EventLoop& loop, std::string_view header,
                                                          std::size_t databases, Handlers handlers) {
  std::unique_ptr<CopyReceiver> receiver(new CopyReceiver());
  std::string mark;
  if (header.starts_with(kMarkPrefix) && header.size() == kMarkPrefix.size() + kMarkBytes) {
    mark = header.substr(kMarkPrefix.size());
  } else {
    receiver->total_ = header.starts_with('$') ? parse_integer(header.substr(1)).value_or(-1) : -1;
    if (receiver->total_ < 0) return error("expected a snapshot, but got {}", quote(header.substr(0, 200)));
  }

  Pipe pipe = TRY(open_pipe(loop));
  const auto load = receiver->load_ = std::make_shared<Load>();
  // The thread closes its end of the pipe when it is done, which is how the loop learns of that.
  load->thread =
      std::thread([load = load.get(), in = pipe.theirs.release(), databases, mark, total = receiver->total_] {
        const Descriptor owned(in);
        pthread_setname_np(pthread_self(), "full-copy");
        load->result = Load::read(in, databases, mark, total);
      });
  receiver->pipe_ = std::move(pipe.ours);
  receiver->pipe_->start({.on_writable = std::move(handlers.on_room),
                          .on_close = [load = load.get(), done = std::move(handlers.on_done)](const net::Disconnect&) {
                            load->thread.join();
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
