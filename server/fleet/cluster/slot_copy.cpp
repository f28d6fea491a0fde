#include "server/fleet/cluster/slot_copy.h"

#include <algorithm>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/net/connection.h"
#include "common/os/asio_loop.h"
#include "common/resp/writer.h"
#include "server/data/codecs/codec.h"
#include "server/data/keyspace/key_table.h"
#include "server/durability/persistence/child_process.h"

namespace redoubt::server {
namespace {

constexpr std::size_t kWriteBytes = 64 * 1024;
constexpr std::size_t kReadAheadBytes = 256 * 1024;
constexpr std::size_t kStringsPerCommand = 128;

// Runs in the child.
class CopyWriter {
 public:
  explicit CopyWriter(int socket) : socket_(socket) {}

  Status write(const KeyTable& table, const SlotSet& slots) {
    for (const Slot slot : slots.slots()) {
      table.index_at(slot).for_each([&](const Record* record) { add(*record); });
      end_strings();
      TRY(status_);
    }
    flush();
    return status_;
  }

 private:
  // Short strings are most of most data sets, so they get the cheapest commands.
  void add(const Record& record) {
    if (record.object() != nullptr) return rebuild_key(record, [&](resp::Argv command) { emit(command); });
    if (const Expiry expiry = record.expiry()) {
      const IntegerText time(count_of(*expiry));
      return emit(std::array<std::string_view, 5>{"SET", record.name(), record.string(), "PXAT", time});
    }
    strings_.push_back(record.name());
    strings_.push_back(record.string());
    if (strings_.size() > 2 * kStringsPerCommand) end_strings();
  }

  void end_strings() {
    if (strings_.size() > 1) emit(strings_);
    strings_.resize(1);
  }

  void emit(resp::Argv command) {
    resp::Writer(out_).bulks(command);
    if (out_.size() >= kWriteBytes) flush();
  }

  void flush() {
    if (status_) status_ = write_all(socket_, out_.view());
    out_.clear(kReadAheadBytes);
  }

  int socket_;
  ByteBuffer out_;
  std::vector<std::string_view> strings_{"MSET"};
  Status status_;
};

}  // namespace

SlotCopy::SlotCopy(net::EventLoop& loop, const KeyTable& table, const SlotSet& slots, std::function<void()> on_news)
    : on_news_(std::move(on_news)) {
  if (std::ranges::all_of(slots.slots(), [&](Slot slot) { return table.size_of(slot) == 0; })) {
    exit_ = Status();
  } else if (Status started = start(loop, table, slots); !started) {
    exit_ = std::move(started);
  }
}

SlotCopy::~SlotCopy() = default;

Status SlotCopy::start(net::EventLoop& loop, const KeyTable& table, const SlotSet& slots) {
  auto [ours, theirs] = TRY(socket_pair());
  const auto copy = [&, out = theirs.get()] { return CopyWriter(out).write(table, slots); };
  child_ = TRY(ChildProcess::start(loop, {theirs.get()}, copy, [this](Status status) {
    if (!exit_) exit_ = std::move(status);
    tell();
  }));
  pipe_ = dynamic_cast<os::AsioLoop&>(loop).adopt(std::move(ours));
  // Larger reads, so that the copy gets a fair share of a loop that is busy with clients.
  pipe_->input().reserve(ByteBuffer::kUsualCapacity);
  pipe_open_ = true;
  pipe_->start({.on_data =
                    [this] {
                      if (bytes().size() >= kReadAheadBytes) pipe_->pause_reading();
                      tell();
                    },
                .on_close =
                    [this](const net::Disconnect& end) {
                      if (end.cause != net::Disconnect::Cause::kClosed) exit_ = Error{end.message};
                      pipe_open_ = false;
                      tell();
                    }});
  return {};
}

std::string_view SlotCopy::bytes() const { return pipe_ ? pipe_->input().view() : std::string_view(); }

void SlotCopy::consume(std::size_t count) {
  if (count == 0) return;
  pipe_->input().consume(count);
  if (bytes().size() < kReadAheadBytes) pipe_->resume_reading();
}

std::optional<Status> SlotCopy::outcome() const {
  if (exit_ && exit_->ok() && (pipe_open_ || !bytes().empty())) return std::nullopt;
  return exit_;
}

// Through a copy, since the call may destroy the original.
void SlotCopy::tell() const { std::function<void()>{on_news_}(); }

}  // namespace redoubt::server
