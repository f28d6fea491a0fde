#include "server/features/types/stream/streams.h"

#include "common/config/settings.h"
#include "server/engine/blocking.h"
#include "server/engine/dispatcher.h"
#include "server/engine/registry.h"
#include "server/features/types/stream/command_support.h"
#include "server/features/types/stream/stream_codec.h"

namespace redoubt::server {

Streams::Streams(Registry& registry, net::Scheduler& scheduler, Dispatcher& dispatcher, Blocking& blocking)
    : clock_(scheduler), dispatcher_(dispatcher), blocking_(blocking), timer_(scheduler) {
  for (const auto commands : {stream::entry_commands(), stream::read_commands(), stream::group_commands(),
                              stream::pending_commands(), stream::producer_commands(), stream::info_commands()}) {
    registry.commands.add("stream", commands, this);
  }
  registry.codecs.add(ValueType::kStream, stream::make_codec(scheduler, retry_window));

  config::Settings& settings = registry.settings;
  settings.add({.name = "stream-node-max-entries",
                .value = config::integer(node_limits.entries, 0, INT64_MAX),
                .help = "Entries in one node of a stream, which is the step of approximate trimming; 0 for no limit."});
  settings.add({.name = "stream-node-max-bytes",
                .value = config::bytes(node_limits.bytes, 0, INT64_MAX),
                .help = "Bytes in one node of a stream; 0 for no limit."});
  settings.add({.name = "stream-idmp-duration",
                .value = config::integer(retry_window.seconds, 1, stream::RetryWindow::kMostSeconds),
                .help = "Seconds for which a new stream remembers an idempotent id."});
  settings.add({.name = "stream-idmp-maxsize",
                .value = config::integer(retry_window.size, 1, stream::RetryWindow::kMostSize),
                .help = "Idempotent ids that a new stream remembers for each producer."});
}

void Streams::wake(int db, std::string_view key) { blocking_.wake(db, key); }

void Streams::wake_at(UnixMillis time, int db, std::string_view key) {
  // A distant alarm would outlast its client. A nearer one only makes the client look, and set the next.
  constexpr Seconds kFurthest{10};
  const UnixMillis latest = std::chrono::ceil<Seconds>(clock_.wall() + kFurthest);
  const auto alarm = alarms_.emplace(std::min(time, latest), db, key).first;
  if (alarm == alarms_.begin()) set_timer();
}

void Streams::set_timer() {
  timer_.after(std::get<UnixMillis>(*alarms_.begin()) - clock_.wall(),
               [this] { dispatcher_.run_chore([this] { wake_due(); }); });
}

void Streams::wake_due() {
  for (const UnixMillis now = clock_.wall(); !alarms_.empty(); alarms_.erase(alarms_.begin())) {
    const auto& [time, db, key] = *alarms_.begin();
    if (time > now) return set_timer();
    wake(db, key);
  }
}

}  // namespace redoubt::server
