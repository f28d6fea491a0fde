#include "clusterd/backups/round.h"

#include "clusterd/monitoring/settings_preview.h"
#include "common/control/user_rules.h"
#include "common/topology/handoffs.h"

namespace redoubt::clusterd::backups {
namespace {

constexpr std::size_t kParallelSnapshots = 4;
constexpr int kMostExtraTurns = 20;

}  // namespace

BackupRound::BackupRound(Services& services, const Subject& subject, std::optional<std::vector<std::string>> only,
                         Done done)
    : services_(services),
      is_whole_(!only),
      done_(std::move(done)),
      manifest_{.subject = subject, .id = services.new_id()},
      groups_left_(only.value_or(std::vector<std::string>())),
      pause_(services.loop) {
  pause_.after(Micros(0), [this] { begin(); });
}

BackupRound::~BackupRound() {
  if (may_be_published_) return;
  for (const Snapshot& snapshot : manifest_.snapshots) {
    services_.snapshotters.lane().run(
        [&store = services_.vault.store(), name = snapshot.object] { std::ignore = store.remove(name); });
  }
}

std::uint64_t BackupRound::bytes() const {
  std::uint64_t sum = manifest_.bytes();
  for (const SnapshotUpload& upload : uploads_) sum += upload.bytes();
  return sum;
}

void BackupRound::begin() {
  const topology::Topology& topology = services_.fleet.topology();
  const auto groups = groups_of_whole(topology, manifest_.subject.group(), manifest_.subject.cluster());
  if (groups.empty()) return finish(error("{} no longer exists", manifest_.subject.title()));
  for (const topology::Group* group : groups) {
    if (is_whole_) groups_left_.push_back(group->name);
  }
  manifest_.shards = groups.size();
  manifest_.size = groups.front()->size();
  manifest_.settings = groups.front()->settings;
  manifest_.node_settings = settings_of(topology, *groups.front());
  advance();
}

void BackupRound::advance() {
  while (!groups_left_.empty() && uploads_.size() < kParallelSnapshots) {
    const auto place = std::make_shared<std::list<SnapshotUpload>::iterator>();
    const auto on_done = [this, place](Result<Snapshot> snapshot) {
      uploads_.erase(*place);
      if (!snapshot) return finish(snapshot.error());
      manifest_.snapshots.push_back(snapshot.take());
      advance();
    };
    *place =
        uploads_.emplace(uploads_.end(), services_, groups_left_.back(), snapshot_name(manifest_, objects_++), on_done);
    groups_left_.pop_back();
  }
  if (!uploads_.empty()) return;
  if (!is_whole_ || manifest_.is_whole()) return publish();
  pause_.after(Millis(20), [this] {
    const Status planned = claim_the_rest();
    planned ? advance() : finish(planned.error());
  });
}

// Slots that moved between two snapshots may be in neither. Their present owners give one more.
Status BackupRound::claim_the_rest() {
  if (++extra_turns_ > kMostExtraTurns) return error("slots kept moving between the groups' snapshots");
  const topology::Topology& topology = services_.fleet.topology();
  const SlotSet missing = manifest_.unclaimed();
  for (const topology::Group* group :
       groups_of_whole(topology, manifest_.subject.group(), manifest_.subject.cluster())) {
    if (slots_of(*group, cluster_of(topology, *group)).intersects(missing)) groups_left_.push_back(group->name);
  }
  return {};
}

void BackupRound::publish() {
  const auto groups =
      groups_of_whole(services_.fleet.topology(), manifest_.subject.group(), manifest_.subject.cluster());
  if (groups.empty()) return finish(error("{} no longer exists", manifest_.subject.title()));
  const auto on_users = [this, alive = std::weak_ptr(lifetime_)](const Result<resp::Value>& users) {
    if (alive.expired()) return;
    if (!users && ++extra_turns_ <= kMostExtraTurns) return pause_.after(Millis(250), [this] { publish(); });
    if (!users) return finish(error("the users cannot be read: {}", users.error().message));
    for (const auto& [name, rules] : control::parse_acl_list(*users)) manifest_.users.push_back({name, rules});
    may_be_published_ = true;
    const auto store = [&vault = services_.vault, manifest = manifest_,
                        fleet = manifest_.is_whole() ? services_.describe_fleet() : ""]() -> Status {
      if (!fleet.empty()) TRY(vault.put(fleet_file_name(manifest), fleet));
      return vault.put(entry_name(manifest), encode_entry(manifest));
    };
    services_.snapshotters.lane().run(
        lifetime_, store, [this](const Status& stored) { stored ? finish(manifest_) : finish(stored.error()); });
  };
  services_.links.ask_primary(*groups.front(), {"ACL", "LIST"}, on_users);
}

void BackupRound::finish(Result<Manifest> outcome) {
  uploads_.clear();
  Done{done_}(std::move(outcome));
}

}  // namespace redoubt::clusterd::backups
