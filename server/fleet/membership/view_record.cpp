#include "server/fleet/membership/view_record.h"

#include <unistd.h>
#include <algorithm>

#include "common/base/files.h"
#include "common/base/log.h"
#include "server/durability/persistence/persistence.h"
#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/fleet/membership/membership.h"
#include "server/net/shutdown.h"

namespace redoubt::server {
namespace {

constexpr const char* kFile = "redoubt-view.json";

Status tell_view(Call& call) {
  if (call.client.connected()) return error("ERR only a sentinel asks for a node's view");
  const control::Message* update = call.server.get<ViewRecord>().update();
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

ViewRecord::ViewRecord(Server& server) : server_(server) { server.add_commands("server", kViewRecordCommands); }

void ViewRecord::start() {
  load();
  server_.get<Membership>().on_view([this](const topology::NodeView& applied) { record(applied); });
  server_.tick.connect([this] {
    if (file_) file_->retry();
  });
  server_.get<Shutdown>().exiting.connect([this] { file_.reset(); });  // Waits for the last write.
}

void ViewRecord::load() {
  if (::access(kFile, F_OK) != 0) return;
  Result<control::Message> update = control::decode(or_throw(read_file(kFile)));
  if (update && std::holds_alternative<control::ViewUpdate>(*update)) return hold(update.take());
  log::warn("{} is damaged, so the next view from the sentinels takes its place", kFile);
}

void ViewRecord::hold(control::Message update) {
  update_ = std::make_shared<const control::Message>(std::move(update));
  mark_ = mark_of(view());
}

// An old copy of the topology can promote a node before those that know better are back.
void ViewRecord::check_for_fork(const topology::NodeView& applied) {
  Membership& fleet = server_.get<Membership>();
  const bool is_comparable = update_ && view().fleet == applied.fleet && view().group && applied.group;
  if (!is_comparable || applied.group->losses != view().group->losses) fork_report_.reset();
  if (!is_comparable || !applied.group->has_forked_from(*view().group) || fleet.role().is_primary()) return;
  if (!server_.get<Persistence>().holds_data()) return;
  log::error("the topology has gone another way since version {}, so the group may lack data that this node holds",
             topology::number(view().version));
  fleet.disown_data();
  const std::vector<topology::Loss>& losses = applied.group->losses;
  if (std::ranges::any_of(losses, &topology::Loss::is_open_fork)) return;
  fork_report_.emplace(server_.loop(), fleet, topology::ReportFork{applied.group->name, fleet.self().node});
}

void ViewRecord::record(const topology::NodeView& applied) {
  check_for_fork(applied);
  control::ViewUpdate update{applied};
  if (auto& group = update.view.group; group && group->source && !group->source->login.sealed.empty()) {
    group->source->login.password.clear();  // Its encrypted form is all that a recovery needs.
  }
  hold(std::move(update));
  complained_ = false;
  if (!file_) file_.emplace(server_.machine.disk, server_.machine.threads.start_worker("file"), kFile);
  file_->replace([update = update_] { return control::encode(*update) + '\n'; });
}

bool ViewRecord::refuses(const topology::NodeView& offered) {
  if (!update_ || !goes_back(view(), offered)) return false;
  // A lower version alone is usual: it can come from a sentinel that is behind.
  if (offered.version >= view().version && !std::exchange(complained_, true)) {
    log::warn("Refusing version {} of the topology: it has gone back, and lacks what version {} had for this group",
              topology::number(offered.version), topology::number(view().version));
  }
  return true;
}

}  // namespace redoubt::server
