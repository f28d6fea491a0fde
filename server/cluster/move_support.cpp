#include "server/cluster/move_support.h"

#include "server/core/dispatcher.h"
#include "server/core/effects.h"
#include "server/core/server.h"
#include "server/fleet/fleet.h"
#include "server/keyspace/databases.h"

namespace redoubt::server {
namespace {

constexpr Millis kRetryAfterAnswer{20};
// A sentinel that hangs must not prolong a hold: the request is harmless to repeat.
constexpr Millis kRetryAfterSilence{500};

}  // namespace

SlotMask mask_of(const SlotSet& slots) {
  SlotMask mask;
  for (const SlotRange& range : slots.ranges())
    mask |= ~SlotMask() >> (kSlotCount - range.size()) << index_of(range.first);
  return mask;
}

void drop_slots(Server& server, const SlotSet& slots) {
  std::vector<std::string> words{"TRIMSLOTS", "RANGES", std::to_string(slots.ranges().size())};
  for (const SlotRange& range : slots.ranges()) {
    words.push_back(std::to_string(index_of(range.first)));
    words.push_back(std::to_string(index_of(range.last)));
  }
  server.dispatcher().run_chore([&] {
    server.databases().drop_slots(mask_of(slots));
    server.effects().add(0, std::vector<std::string_view>(words.begin(), words.end()));
  });
}

IdleTask::IdleTask(Server& server, std::function<void()> work)
    : server_(server), state_(std::make_shared<State>(State{std::move(work)})) {}

void IdleTask::soon() {
  if (std::exchange(state_->posted, true)) return;
  server_.dispatcher().when_idle([weak = std::weak_ptr(state_)] {
    if (const auto state = weak.lock()) {
      state->posted = false;
      state->work();
    }
  });
}

void IdleTask::now_if_idle() { server_.dispatcher().busy() ? soon() : state_->work(); }

Petition::Petition(net::EventLoop& loop, Fleet& fleet, topology::Change change)
    : fleet_(fleet), change_(std::move(change)), retry_(std::make_shared<net::Timer>(loop)) {
  ask();
}

void Petition::ask() {
  retry_->after(kRetryAfterSilence, [this] { ask(); });
  fleet_.propose(change_, [this, weak = std::weak_ptr(retry_)](const auto&) {
    if (const auto retry = weak.lock()) retry->after(kRetryAfterAnswer, [this] { ask(); });
  });
}

}  // namespace redoubt::server
