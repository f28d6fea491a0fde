#include "server/fleet/membership/view_record.h"

#include <utility>

#include "common/base/log.h"
#include "common/topology/login_changes.h"
#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/registry.h"
#include "server/engine/ticker.h"
#include "server/net/shutdown.h"

namespace redoubt::server {
namespace {

constexpr const char* kViewFile = "redoubt-view.json";
constexpr std::size_t kGroupsForATick = 2;

Status tell_view(Call& call) {
  if (call.client.connected()) return error("ERR only a sentinel asks for a node's view");
  const control::Message* update = call.owner<ViewRecord>().update();
  if (update == nullptr) return error("ERR this node has had no view");
  call.reply.bulk(control::encode(*update));
  return {};
}

constexpr Command kViewRecordCommands[] = {
    {.name = "redoubt|view",
     .arity = exactly(2),
     .flags = Flag::kAdmin | Flag::kHidden | Flag::kNoScript | Flag::kLoading | Flag::kStale | Flag::kSkipMonitor,
     .handler = tell_view,
     .summary = "Gives a forced recovery the newest view that the node has had."},
};

}  // namespace

ViewRecord::ViewRecord(Registry& registry, Disk& disk, net::Threads& threads, Ticker& ticker, Shutdown& shutdown)
    : disk_(disk), threads_(threads) {
  registry.commands.add("server", kViewRecordCommands, this);
  ticker.tick.connect([this] {
    if (ticks_to_wait_ > 0) --ticks_to_wait_;
    write_if_due();
    if (file_) file_->retry();
  });
  shutdown.exiting.connect([this] {
    ticks_to_wait_ = 0;
    write_if_due();
    file_.reset();  // Waits for the last write.
  });
}

void ViewRecord::start() {
  if (!disk_.status(kViewFile)) return;
  Result<control::Message> update = control::decode(or_throw(disk_.read(kViewFile)));
  if (update && std::holds_alternative<control::ViewUpdate>(*update)) return hold(update.take());
  log::warn("{} is damaged, so the next view from the sentinels takes its place", kViewFile);
}

void ViewRecord::hold(control::Message update) {
  update_ = std::make_shared<const control::Message>(std::move(update));
  mark_ = mark_of(*view());
}

const topology::NodeView* ViewRecord::view() const {
  return update_ ? &std::get<control::ViewUpdate>(*update_).view : nullptr;
}

void ViewRecord::record(const topology::NodeView& applied) {
  REDOUBT_CHECK(!update_ || !goes_back(*view(), applied));  // Or slots could be dropped with no newer handoff.
  control::ViewUpdate update{applied};
  const auto forget_password = [](topology::Login& login) {
    if (!login.sealed.empty()) login.password.clear();  // Its encrypted form is all that a recovery needs.
  };
  if (update.view.group) for_each_login(*update.view.group, forget_password);
  // The other groups' own nodes write their news at once, so here a large map may gather changes for a while.
  if (!update_ || !have_same_own_part(*view(), update.view)) {
    ticks_to_wait_ = 0;
  } else if (!unwritten_) {
    ticks_to_wait_ = applied.others.size() / kGroupsForATick;
  }
  hold(std::move(update));
  complained_ = false;
  unwritten_ = true;
  write_if_due();
}

void ViewRecord::write_if_due() {
  if (!unwritten_ || ticks_to_wait_ > 0 || (awaited_ && !awaited_())) return;
  awaited_ = nullptr;
  unwritten_ = false;
  if (!file_) file_.emplace(disk_, threads_.start_worker("file"), kViewFile);
  file_->replace([update = update_] { return control::encode(*update) + '\n'; });
}

bool ViewRecord::refuses(const topology::NodeView& offered) {
  if (!update_ || !goes_back(*view(), offered)) return false;
  // A lower version alone is usual: it can come from a sentinel that is behind.
  if (offered.version >= view()->version && !std::exchange(complained_, true)) {
    log::warn("Refusing version {} of the topology: it has gone back, and lacks what version {} had for this group",
              topology::number(offered.version), topology::number(view()->version));
  }
  return true;
}

}  // namespace redoubt::server
