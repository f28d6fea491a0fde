// Some slots as they are now, spelt as commands of bounded size by a forked child. The child waits for its reader.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "common/base/slot_set.h"
#include "common/net/threads.h"

namespace redoubt::server {

class Codecs;
class KeyTable;

class SlotCopy {
 public:
  // `on_news` is called when there are more bytes, or an outcome. It may destroy this object.
  SlotCopy(net::Threads& threads, const Codecs& codecs, const KeyTable& table, const SlotSet& slots,
           std::function<void()> on_news);

  std::string_view bytes() const;
  void consume(std::size_t count);
  // Nothing until the copy has failed, or is whole and consumed.
  std::optional<Status> outcome() const;

 private:
  Status start(net::Threads& threads, const Codecs& codecs, const KeyTable& table, const SlotSet& slots);
  void tell() const;

  std::function<void()> on_news_;
  std::unique_ptr<net::Connection> pipe_;
  std::unique_ptr<net::Child> child_;
  bool pipe_open_ = false;
  std::optional<Status> exit_;
};

}  // namespace redoubt::server
