#include "server/fleet/cluster/slot_copy.h"

#include <algorithm>
#include <cstring>

#include "common/base/text.h"
#include "common/resp/writer.h"
#include "server/data/codecs/codec.h"
#include "server/data/keyspace/key_table.h"
#include "server/fleet/cluster/key_ages.h"

namespace redoubt::server {
namespace {

constexpr std::size_t kFrameBytes = 128 * 1024;
constexpr std::size_t kBytesBetweenBoundaries = 64 * 1024;
constexpr std::size_t kReadAheadBytes = 256 * 1024;
constexpr std::size_t kStringsPerCommand = 128;

// Runs in the child, and changes nothing but its sink.
class CopyWriter {
 public:
  CopyWriter(const Codecs& codecs, const AccessClock* use, const net::Threads::Sink& sink)
      : codecs_(codecs), sink_(sink) {
    if (use != nullptr) use_.emplace(*use);
  }

  Status write(const KeyTable& table, const SlotSet& slots) {
    for (const Slot slot : slots.slots()) {
      table.index_at(slot).for_each([&](const Record* record) {
        add(*record);
        if (use_) use_->note(*record);
        if (use_ && use_->size() >= kStringsPerCommand) end_keys();
      });
      end_keys();
      if (since_boundary_ + out_.size() >= kBytesBetweenBoundaries) flush(index_of(slot) + 1);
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

  void end_keys() {
    end_strings();
    if (!use_ || use_->size() == 0) return;
    const std::string noted = use_->take();
    emit(std::array<std::string_view, 2>{"PING", noted});
  }

  void emit(resp::Argv command) {
    resp::Writer(out_).bulks(command);
    if (out_.size() >= kFrameBytes) flush();
  }

  void flush(std::size_t next_slot = 0) {
    const SlotCopy::FrameHeader header{out_.size(), next_slot};
    if (status_) status_ = sink_({reinterpret_cast<const char*>(&header), sizeof header});
    if (status_ && header.size > 0) status_ = sink_(out_.view());
    since_boundary_ = next_slot == 0 ? since_boundary_ + header.size : 0;
    out_.clear(kReadAheadBytes);
  }

  const Codecs& codecs_;
  const net::Threads::Sink& sink_;
  std::optional<KeyAges> use_;
  ByteBuffer out_;
  std::size_t since_boundary_ = 0;
  std::vector<std::string_view> strings_{"MSET"};
  Status status_;
};

}  // namespace

SlotCopy::SlotCopy(net::Threads& threads, const Codecs& codecs, const KeyTable& table, const SlotSet& slots,
                   const AccessClock* use, std::function<void()> on_news)
    : on_news_(std::move(on_news)) {
  if (std::ranges::all_of(slots.slots(), [&](Slot slot) { return table.size_of(slot) == 0; })) {
    exit_ = Status();
  } else if (Status started = start(threads, codecs, table, slots, use); !started) {
    exit_ = std::move(started);
  }
}

Status SlotCopy::start(net::Threads& threads, const Codecs& codecs, const KeyTable& table, const SlotSet& slots,
                       const AccessClock* use) {
  const auto copy = [&](const net::Threads::Sink& sink) { return CopyWriter(codecs, use, sink).write(table, slots); };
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
                      open_frame();
                      if (pipe_->input().size() >= kReadAheadBytes) pipe_->pause_reading();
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

std::string_view SlotCopy::bytes() const {
  return pipe_ ? pipe_->input().view().substr(0, frame_left_) : std::string_view();
}

void SlotCopy::consume(std::size_t count) {
  if (count == 0) return;
  pipe_->input().consume(count);
  boundary_.reset();
  if ((frame_left_ -= count) == 0) close_frame();
  open_frame();
  if (pipe_->input().size() < kReadAheadBytes) pipe_->resume_reading();
}

void SlotCopy::open_frame() {
  ByteBuffer& input = pipe_->input();
  while (frame_left_ == 0 && input.size() >= sizeof frame_) {
    std::memcpy(&frame_, input.view().data(), sizeof frame_);
    input.consume(sizeof frame_);
    if ((frame_left_ = frame_.size) == 0) close_frame();
  }
}

void SlotCopy::close_frame() {
  if (frame_.next_slot != 0) boundary_ = frame_.next_slot;
}

std::optional<Status> SlotCopy::outcome() const {
  if (exit_ && exit_->ok() && (pipe_open_ || !bytes().empty())) return std::nullopt;
  return exit_;
}

// Through a copy, since the call may destroy the original.
void SlotCopy::tell() const { std::function<void()>{on_news_}(); }

}  // namespace redoubt::server
