#include "server/fleet/cluster/slot_copy.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/resp/writer.h"
#include "server/data/codecs/codec.h"
#include "server/data/keyspace/key_table.h"

namespace redoubt::server {
namespace {

constexpr std::size_t kWriteBytes = 64 * 1024;
constexpr std::size_t kReadAheadBytes = 256 * 1024;
constexpr std::size_t kStringsPerCommand = 128;

// Runs in the child, and changes nothing but its sink.
class CopyWriter {
 public:
  CopyWriter(const Codecs& codecs, const net::Threads::Sink& sink) : codecs_(codecs), sink_(sink) {}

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
    if (record.object() != nullptr) return codecs_.rebuild_key(record, [&](resp::Argv command) { emit(command); });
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
    if (status_) status_ = sink_(out_.view());
    out_.clear(kReadAheadBytes);
  }

  const Codecs& codecs_;
  const net::Threads::Sink& sink_;
  ByteBuffer out_;
  std::vector<std::string_view> strings_{"MSET"};
  Status status_;
};

}  // namespace

SlotCopy::SlotCopy(net::Threads& threads, const Codecs& codecs, const KeyTable& table, const SlotSet& slots,
                   std::function<void()> on_news)
    : on_news_(std::move(on_news)) {
  if (std::ranges::all_of(slots.slots(), [&](Slot slot) { return table.size_of(slot) == 0; })) {
    exit_ = Status();
  } else if (Status started = start(threads, codecs, table, slots); !started) {
    exit_ = std::move(started);
  }
}

Status SlotCopy::start(net::Threads& threads, const Codecs& codecs, const KeyTable& table, const SlotSet& slots) {
  const auto copy = [&](const net::Threads::Sink& sink) { return CopyWriter(codecs, sink).write(table, slots); };
  net::Threads::PipedChild forked = TRY(threads.fork_to_pipe(copy, [this](Status status) {
    if (!exit_) exit_ = std::move(status);
    tell();
  }));
  child_ = std::move(forked.child);
  pipe_ = std::move(forked.output);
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
