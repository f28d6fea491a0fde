// Records the changes made through the API, with who asked. Each entry goes to the process log, and to a short list
// from which the sentinels archive it.
#pragma once

#include <functional>

#include "clusterd/api/shared_list.h"
#include "common/net/background_file.h"
#include "common/net/event_loop.h"
#include "common/net/machine.h"

namespace redoubt::clusterd {

class Call;
class Fleet;
class HistoryReader;

class Audit {
 public:
  static constexpr std::size_t kKept = 1000;  // While they cannot be stored or archived.

  Audit(const net::Machine& machine, const std::string& directory, Fleet& fleet, const HistoryReader& history);

  // Calls `then` after the first attempt to store the entry. One that fails is tried again until it is stored, and
  // waits in the daemon's directory meanwhile.
  void record(const Call& call, int status, std::function<void()> then);

 private:
  void store(const json::array& entries, std::function<void()> then);
  void note_attempt(const json::array& entries, bool stored);
  void retry_later();

  const Fleet& fleet_;
  const HistoryReader& history_;
  SharedList entries_;
  json::array unstored_;
  net::BackgroundFile unstored_file_;
  net::Timer retry_;
};

}  // namespace redoubt::clusterd
