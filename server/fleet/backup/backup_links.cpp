#include "server/fleet/backup/backup_links.h"

#include "common/backup/records.h"
#include "common/topology/handoffs.h"
#include "server/data/keyspace/databases.h"
#include "server/durability/replication/replication.h"
#include "server/engine/dispatcher.h"
#include "server/engine/registry.h"
#include "server/fleet/cluster/cluster.h"
#include "server/fleet/membership/membership.h"
#include "server/fleet/users/shared_users.h"
#include "server/net/listeners.h"

namespace redoubt::server {
namespace {

constexpr std::string_view kClaimsHeading = "redoubt-claims ";
constexpr Millis kTapTick{50};

// Nothing until the request is whole.
Result<std::optional<backup::TapRequest>> read_tap_request(std::string_view input) {
  const std::optional<backup::Record> record = TRY(backup::take_record(input));
  if (!record) return std::nullopt;
  return TRY(backup::decode<backup::TapRequest>(record->payload));
}

}  // namespace

BackupLinks::BackupLinks(Registry& registry, const Tap::Services& services, const Databases& databases,
                         Dispatcher& dispatcher, Effects& effects, Listeners& listeners, SharedUsers& users,
                         Cluster& cluster)
    : services_(services),
      databases_(databases),
      dispatcher_(dispatcher),
      effects_(effects),
      users_(users),
      cluster_(cluster),
      follower_(services.scheduler, [this] { follow(); }),
      ticker_(services.scheduler) {
  Membership& membership = services.membership;
  membership.accept_links(std::string(backup::kTapPurpose),
                          [this](control::Handshake::Opened opened) { receive(std::move(opened.connection)); });
  membership.accept_links(std::string(backup::kRestorePurpose), [&listeners](control::Handshake::Opened opened) {
    Client& client = listeners.serve(std::move(opened.connection));
    client.user = nullptr;
    client.authenticated = client.restores = true;
    client.name = "redoubt-restore";
  });
  membership.on_view([this](const topology::NodeView&) {
    follow();
    answer_callers();
  });
  membership.remapped.connect([this](const topology::NodeView&) { answer_callers(); });
  membership.role_ending.connect([this] {
    taps_.clear();
    written_.reset();
    written_users_.clear();
  });
  users.note_changed.connect([this] { follower_.soon(); });
  cluster.moves().arrived.connect([this] { follow(); });
  registry.info.add("Replication", [this](InfoWriter& info) { info.field("backup_taps", taps_.size()); });
  registry.definitions.add_note_reader([this](std::string_view note) {
    read_note(note);
    return false;
  });
  services.replication.feeds().also_needs = [this](ReplOffset from) {
    for (const auto& tap : taps_) from = std::min(from, tap->needs_backlog_from().value_or(from));
    return from;
  };
}

void BackupLinks::receive(std::unique_ptr<net::Connection> link) {
  const auto caller = callers_.insert(callers_.end(), {std::move(link)});
  caller->link->start({.on_data =
                           [this, caller] {
                             const auto request = read_tap_request(caller->link->input().view());
                             if (!request) return void(callers_.erase(caller));
                             caller->request = *request;
                             answer_callers();
                           },
                       .on_close = [this, caller](const net::Disconnect&) { callers_.erase(caller); }});
}

void BackupLinks::answer_callers() {
  const topology::NodeView* view = services_.membership.view();
  callers_.remove_if([&](Caller& caller) {
    if (!caller.request || view == nullptr || view->version < caller.request->version) return false;
    const Result<backup::TapOpening> opening = open(*caller.request);
    if (!opening) {
      refuse_tap(*caller.link, opening.error().message);
      return true;
    }
    taps_.push_back(caller.request->snapshot
                        ? tap_snapshot(services_, std::move(caller.link), *opening)
                        : tap_stream(services_, std::move(caller.link), *opening, caller.request->resume));
    if (!ticker_.pending()) ticker_.every(kTapTick, [this] { tick(); });
    return true;
  });
}

Result<backup::TapOpening> BackupLinks::open(const backup::TapRequest& request) const {
  const Membership& membership = services_.membership;
  if (!membership.role().is_primary() || claims().group != request.group) return error("it is not the group's primary");
  ReplicationStream& stream = services_.replication.stream();
  if (!stream.active() || !services_.replication.can_feed()) return error("it is not in step with its source");
  if (!request.snapshot && !is_continuous()) return error("the group's backup is not continuous");
  const UnixMillis now = services_.scheduler.wall();
  return backup::TapOpening{.place = {stream.history().id, stream.end()},
                            .at = stream.times() != nullptr ? stream.times()->latest(now) : now,
                            .claims = claims(),
                            .keys = databases_.total_keys(),
                            .databases = static_cast<std::uint32_t>(databases_.count())};
}

bool BackupLinks::is_continuous() const {
  const topology::Group* group = services_.membership.group();
  return group != nullptr && group->backup && group->backup->continuous;
}

backup::Claims BackupLinks::claims() const {
  const topology::NodeView& view = *services_.membership.view();
  return {.group = group_id(view.fleet, *view.group),
          .cluster = view.cluster ? view.cluster->name : "",
          .handoff = view.group->handoff,
          .owned = topology::slots_of(*view.group, view.cluster ? &*view.cluster : nullptr),
          .arrived = cluster_.moves().arrived_slots()};
}

void BackupLinks::follow() {
  ReplicationStream& stream = services_.replication.stream();
  // A drained group loses the setting with its last slots, and its tap has yet to tell of that.
  const bool is_tapped = std::ranges::any_of(taps_, [](const auto& tap) { return !!tap->needs_backlog_from(); });
  stream.keep_times(is_continuous() || is_tapped);
  if (stream.times() == nullptr) return written_.reset();
  const Membership& membership = services_.membership;
  if (!membership.role().is_primary() || membership.is_switching_over()) return;
  if (std::exchange(written_, claims()) != claims()) write_claims();
  // A change that was made on another shard, or by a setting, is not in the stream yet.
  if (stream.recording() && std::exchange(written_users_, users_.note()) != users_.note() && !users_.note().empty()) {
    dispatcher_.run_chore([&] { effects_.add_note(users_.note()); });
  }
}

void BackupLinks::write_claims() {
  ReplicationStream& stream = services_.replication.stream();
  const std::string text = backup::encode(*written_);
  if (stream.recording()) {
    dispatcher_.run_chore([&] { effects_.add_note(std::string(kClaimsHeading) + text); });
  } else {
    stream.times()->stamp(services_.scheduler.wall());  // The stream is its source's.
  }
  stream.times()->annotate(text);
}

void BackupLinks::read_note(std::string_view note) {
  StreamTimes* times = services_.replication.stream().times();
  if (times == nullptr || !note.starts_with(kClaimsHeading) || !services_.membership.role().is_replica()) return;
  note.remove_prefix(kClaimsHeading.size());
  // A standby's stream holds the claims of its source.
  const Result<backup::Claims> theirs = backup::decode<backup::Claims>(note);
  if (theirs && theirs->group == claims().group) times->annotate(std::string(note));
}

void BackupLinks::tick() {
  for (const auto& tap : taps_) {
    if (!tap->has_ended()) tap->tick();
  }
  if (taps_.remove_if([](const auto& tap) { return tap->has_ended(); }) > 0) {
    follow();
    services_.replication.feeds().flush();  // Frees what the backlog kept for them.
  }
  if (taps_.empty()) ticker_.cancel();
}

}  // namespace redoubt::server
