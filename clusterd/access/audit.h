// The history of changes made through the API, with who asked. Each entry also goes to the process log.
#pragma once

#include <functional>

#include "clusterd/api/shared_list.h"
#include "common/net/event_loop.h"

namespace redoubt::clusterd {

class Call;

class Audit {
 public:
  static constexpr std::size_t kKept = 1000;

  Audit(net::EventLoop& loop, RecordStore& store) : clock_(loop), entries_(store, "audit"), retry_(loop) {}

  // Calls `then` after the first attempt to store the entry. One that fails is tried again until it is stored.
  void record(const Call& call, int status, std::function<void()> then);
  void list(std::function<void(Result<json::array, Problem>)> done);

 private:
  void store(const json::array& entries, std::function<void()> then);

  const Clock& clock_;
  SharedList entries_;
  json::array unstored_;
  net::Timer retry_;
};

}  // namespace redoubt::clusterd
