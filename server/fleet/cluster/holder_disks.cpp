#include "server/fleet/cluster/holder_disks.h"

#include <utility>

#include "common/base/text.h"
#include "common/resp/writer.h"
#include "server/durability/persistence/saver.h"
#include "server/durability/persistence/storage.h"
#include "server/durability/replication/replication.h"
#include "server/engine/node_facts.h"
#include "server/engine/registry.h"
#include "server/engine/ticker.h"
#include "server/fleet/membership/membership.h"

namespace redoubt::server {
namespace {

using control::Keeping;

constexpr std::string_view kHeading = "redoubt-save 1\n";

}  // namespace

HolderDisks::HolderDisks(Registry& registry, net::Scheduler& scheduler, const Disk& disk, Ticker& ticker,
                         const NodeFacts& facts, AppendLog& log, Saver& saver, Replication& replication,
                         const Membership& membership)
    : clock_(scheduler),
      disk_(disk),
      facts_(facts),
      log_(log),
      saver_(saver),
      replication_(replication),
      membership_(membership),
      stepper_(scheduler, [this] { step(); }) {
  registry.definitions.add_note_reader([this](std::string_view note) {
    receive(note);
    return false;
  });
  ticker.tick.connect([this] { step(); });
  log_.advanced.connect([this] {
    if (attempt_) stepper_.soon();
  });
  replication_.feeds().files_reported.connect([this] { changed(); });
  // Another primary's requests, or those after a full copy, are not comparable. Work that was asked for is still done.
  replication_.link_changed.connect([this] {
    due_ |= std::exchange(attempt_, std::nullopt).has_value();
    asked_ = answered_ = {};
    told_.reset();
    tell_primary();
  });
}

bool HolderDisks::keep_files() const {
  bool any = false;
  for_each_holder([&](const net::Address&, const FilesReport* report) {
    any |= report != nullptr && report->keeps != Keeping::kNothing;
  });
  return any;
}

HolderDisks::SaveId HolderDisks::ask_to_save() {
  const SaveId id = after(replication_.stream().end(), 1);
  request(id);
  ask_again(id);
  return id;
}

void HolderDisks::ask_again(SaveId id) {
  if (!replication_.stream().recording() || membership_.is_switching_over()) return;
  const std::string note = fmt::format("{}{}", kHeading, number(id));
  replication_.stream().backlog().append(resp::encode_request({"PING", note}));
  replication_.advanced();
  replication_.feeds().flush();
}

Result<bool> HolderDisks::have_saved(std::optional<SaveId> id) const {
  bool all = id.has_value();
  std::optional<Error> failure;
  for_each_holder([&](const net::Address& address, const FilesReport* report) {
    if (report != nullptr && report->keeps == Keeping::kNothing) return;
    const bool answered = report != nullptr && id && report->answered >= *id;
    all &= answered;
    if (report == nullptr || report->failure.empty() || (!answered && report->keeps == Keeping::kSnapshots)) return;
    failure = error("node {} of group {} cannot write its {}: {}", to_string(address), membership_.role().group,
                    report->keeps == Keeping::kSnapshots ? "snapshot" : "AOF", escape_controls(report->failure));
  });
  if (failure) return *failure;
  return all;
}

// In `sync` the holders are the recorded nodes. In `async` they are those that respond, and the handoff bars the
// others from promotion until they have caught up.
void HolderDisks::for_each_holder(VisitHolder visit) const {
  const topology::Group& group = *membership_.view()->group;
  const FilesReport own = own_report();
  visit(group.primary_node().address, &own);
  const Instant now = clock_.now();
  for (const topology::Node& node : group.nodes) {
    if (node.id == group.primary.node) continue;
    const ReplicaFeed* found = nullptr;
    replication_.feeds().for_each([&](const ReplicaFeed& feed) {
      if (feed.online() && feed.request.member == node.member()) found = &feed;
    });
    const bool responds = found != nullptr && now - found->last_heard <= group.settings.down_after;
    if (group.is_sync() ? group.is_in_sync(node.member()) : responds) {
      visit(node.address, found != nullptr ? &found->files : nullptr);
    }
  }
}

FilesReport HolderDisks::own_report() const {
  FilesReport report{replication_.storage().keeping(), answered_, failure_};
  if (log_.on()) report.failure = log_.why_not_durable().value_or(Error{}).message;
  // A snapshot that was saved by hand is loaded at the next start too.
  if (report.keeps == Keeping::kNothing && facts_.cluster_mode && disk_.may_exist(saver_.options().file)) {
    report.keeps = Keeping::kSnapshots;
  }
  return report;
}

void HolderDisks::receive(std::string_view note) {
  if (!note.starts_with(kHeading)) return;
  const std::int64_t id = parse_integer(note.substr(kHeading.size())).value_or(0);
  if (id > 0 && membership_.role().is_replica()) request(SaveId{static_cast<std::uint64_t>(id)});
}

void HolderDisks::request(SaveId id) {
  if (id <= asked_) return;
  asked_ = id;
  due_ = true;
  stepper_.soon();
}

void HolderDisks::step() {
  if (attempt_) follow_attempt();
  if (due_ && !attempt_) begin_attempt();
  if (attempt_) follow_attempt();
  tell_primary();
}

void HolderDisks::begin_attempt() {
  const bool by_snapshot = !log_.on() && own_report().keeps != Keeping::kNothing;
  if (by_snapshot && (saver_.running() || log_.rewriting())) return;
  due_ = false;
  attempt_ = Attempt{asked_, log_.on() ? std::optional(log_.request_sync()) : std::nullopt};
  if (log_.on()) return;
  if (!by_snapshot) return end_attempt("");
  if (const Status started = saver_.start_saving(); !started) end_attempt(started.error().message);
}

void HolderDisks::follow_attempt() {
  if (attempt_->mark.has_value() != log_.on()) {
    attempt_.reset();  // `appendonly` has changed, and with it the file that the next start loads.
    due_ = true;
  } else if (attempt_->mark) {
    if (log_.synced() >= *attempt_->mark) end_attempt("");
  } else if (!saver_.running()) {
    end_attempt(saver_.last_failure().value_or(Error{}).message);
  }
}

void HolderDisks::end_attempt(std::string failure) {
  answered_ = std::exchange(attempt_, std::nullopt)->id;
  failure_ = std::move(failure);
  changed();
}

void HolderDisks::tell_primary() {
  PrimaryLink* link = replication_.link();
  if (link == nullptr || !link->up() || !link->target().fleet) return;
  const FilesReport report = own_report();
  if (std::exchange(told_, report) == report) return;
  link->send(resp::encode_request({"REPLCONF", "FILES", std::to_string(static_cast<int>(report.keeps)),
                                   std::to_string(number(report.answered)), report.failure}));
}

}  // namespace redoubt::server
