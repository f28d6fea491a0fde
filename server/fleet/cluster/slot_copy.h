// Some slots as they are now, spelt as commands of bounded size by a forked child. The child waits for its reader.
// The slots come in rising order, in frames of whole commands.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "common/base/slot_set.h"
#include "common/net/threads.h"

namespace redoubt::server {

class AccessClock;
class Codecs;
class KeyTable;

class SlotCopy {
 public:
  struct FrameHeader {
    std::size_t size = 0;
    std::size_t next_slot = 0;  // 0 unless the frame ends with the end of a slot.
  };

  // `on_news` is called when there are more bytes, or an outcome. It may destroy this object.
  // Unless `use` is null, the copy also says how each key has been used.
  SlotCopy(net::Threads& threads, const Codecs& codecs, const KeyTable& table, const SlotSet& slots,
           const AccessClock* use, std::function<void()> on_news);

  std::string_view bytes() const;  // Of one frame.
  void consume(std::size_t count);
  bool is_mid_frame() const { return frame_left_ > 0 && frame_left_ < frame_.size; }
  // Set while what has been consumed is exactly the slots below this one.
  std::optional<std::size_t> boundary() const { return boundary_; }
  // Nothing until the copy has failed, or is whole and consumed.
  std::optional<Status> outcome() const;

 private:
  Status start(net::Threads& threads, const Codecs& codecs, const KeyTable& table, const SlotSet& slots,
               const AccessClock* use);
  void open_frame();
  void close_frame();
  void tell() const;

  std::function<void()> on_news_;
  std::unique_ptr<net::Connection> pipe_;
  std::unique_ptr<net::Child> child_;
  bool pipe_open_ = false;
  FrameHeader frame_;
  std::size_t frame_left_ = 0;
  std::optional<std::size_t> boundary_;
  std::optional<Status> exit_;
};

}  // namespace redoubt::server
