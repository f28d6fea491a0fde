#include "clusterd/backups/backups.h"

#include "clusterd/backups/duty.h"
#include "clusterd/backups/restore.h"
#include "clusterd/backups/steward.h"
#include "clusterd/backups/upkeep.h"
#include "common/base/log.h"

namespace redoubt::clusterd::backups {
namespace {

constexpr Millis kBackupsTick{50};

std::map<std::string, Wishes> wishes_in(const topology::Topology& topology) {
  std::map<std::string, Wishes> wishes;
  std::set<std::string_view> clusters;
  const auto add = [&](const topology::Group& first) -> Wishes& {
    const Subject subject = subject_of(topology, first);
    Wishes& entry = wishes[subject.id];
    entry = {subject, groups_of_whole(topology, subject.group(), subject.cluster()), first.backup, entry.job};
    return entry;
  };
  for (const topology::Group& group : topology.groups) {
    if (group.backup && (group.cluster.empty() || clusters.insert(group.cluster).second)) add(group);
  }
  for (const topology::Job& job : topology.jobs) {
    if (job.kind != topology::JobKind::kBackup || job.finished()) continue;
    const auto groups = groups_of_whole(topology, job.group, job.cluster);
    if (!groups.empty()) add(*groups.front()).job = job.id;
  }
  return wishes;
}

}  // namespace

class Backups::Parts {
 public:
  Parts(const net::Machine& machine, Fleet& fleet, NodeLinks& links, const Destination& destination,
        Millis verify_every, std::function<std::string()> describe_fleet)
      : outlook{.location = destination.location},
        loop_(machine.loop),
        fleet_(fleet),
        verify_every_(verify_every),
        duty_(loop_, fleet, fleet.credentials().self.id, [this] { return board(); }),
        ticker_(loop_) {
    if (!destination.location.empty()) {
      vault.emplace(or_throw(open_store(destination)), destination.keys);
      services = std::make_unique<Services>(loop_, machine.threads, machine.entropy, fleet, links, *vault,
                                            std::move(describe_fleet));
    }
    fleet.on_change([this] { ticker_.after(Micros(0), [this] { tick(); }); });
  }

  ~Parts() {
    if (vault) vault->store().interrupt();
  }

  BackupOutlook outlook;
  std::optional<Vault> vault;
  std::unique_ptr<Services> services;
  Lifetime lifetime = std::make_shared<bool>();

 private:
  void tick() {
    if (topology_.version != fleet_.topology().version) {
      topology_ = fleet_.topology();
      wishes_ = wishes_in(topology_);
    }
    const bool has_work = !wishes_.empty() || !stewards_.empty() || std::ranges::any_of(topology_.jobs, is_open);
    duty_.tick(has_work, services != nullptr);
    if (std::exchange(was_on_duty_, duty_.is_held()) != duty_.is_held() && has_work) {
      log::info("This daemon {} the backups", was_on_duty_ ? "now takes" : "no longer takes");
    }
    if (duty_.is_held()) {
      follow_jobs();
      follow_wishes();
    } else {
      stewards_.clear();
      restores_.clear();
      endings_.clear();
    }
    if (!has_work && !duty_.is_held()) return;
    outlook.board = duty_.is_held() ? board() : duty_.board();
    outlook.is_unattended = duty_.is_unattended() && !fleet_.stale();
    ticker_.after(kBackupsTick, [this] { tick(); });
  }

  static bool is_open(const topology::Job& job) { return job.is_backup_work() && !job.finished(); }

  void follow_jobs() {
    const auto is_over = [&](const auto& entry) {
      const topology::Job* job = topology_.jobs.find(entry.first);
      return job == nullptr || job->finished();
    };
    std::erase_if(restores_, is_over);
    std::erase_if(endings_, is_over);
    for (const topology::Job& job : topology_.jobs) {
      if (!is_open(job) || endings_.contains(job.id)) continue;
      if (!job.restore && groups_of_whole(topology_, job.group, job.cluster).empty()) {
        end_job({.id = job.id, .error = "the group has been deleted, or has joined a cluster"});
      }
      if (!job.restore) continue;
      const auto on_done = [this, id = job.id](const Result<topology::BackupOutcome>& outcome) {
        end_job(outcome ? topology::EndBackupJob{.id = id, .outcome = *outcome}
                        : topology::EndBackupJob{.id = id, .error = outcome.error().message});
      };
      restores_.try_emplace(job.id, *services, job, [this] { return duty_.is_certain(); }, on_done);
    }
  }

  void follow_wishes() {
    for (auto [id, wishes] : wishes_) {
      if (endings_.contains(wishes.job)) wishes.job = {};
      auto steward = stewards_.find(id);
      if (steward == stewards_.end()) {
        const std::vector<BackupStatus>& earlier = duty_.board().subjects;
        const auto last = std::ranges::find(earlier, id, &BackupStatus::subject);
        steward = stewards_
                      .try_emplace(id, *services, last != earlier.end() ? *last : BackupStatus{id, loop_.wall()},
                                   verify_every_, waiting_bytes_, [this](const auto& ending) { end_job(ending); })
                      .first;
      }
      steward->second.tick(wishes);
    }
    for (auto each = stewards_.begin(); each != stewards_.end();) {
      each = !wishes_.contains(each->first) && each->second.wind_down() ? stewards_.erase(each) : std::next(each);
    }
  }

  // Until the topology shows it.
  void end_job(const topology::EndBackupJob& ending) {
    endings_.try_emplace(ending.id, loop_);
    fleet_.propose({.change = ending}, [this, ending](const topology::Verdict&) {
      const auto retry = endings_.find(ending.id);
      if (retry != endings_.end()) retry->second.after(Millis(250), [this, ending] { end_job(ending); });
    });
  }

  BackupBoard board() const {
    BackupBoard board{.location = outlook.location};
    for (const auto& [id, steward] : stewards_) {
      board.subjects.push_back(steward.status());
      if (const auto progress = steward.progress()) board.jobs.push_back(*progress);
    }
    for (const auto& [id, restore] : restores_) board.jobs.push_back(restore.progress());
    return board;
  }

  net::EventLoop& loop_;
  Fleet& fleet_;
  const Millis verify_every_;
  Duty duty_;
  bool was_on_duty_ = false;
  topology::Topology topology_;  // What the wishes point into.
  std::map<std::string, Wishes> wishes_;
  std::size_t waiting_bytes_ = 0;
  std::map<std::string, Steward> stewards_;
  std::map<topology::JobId, Restore> restores_;
  std::map<topology::JobId, net::Timer> endings_;
  net::Timer ticker_;
};

Backups::Backups(const net::Machine& machine, Fleet& fleet, NodeLinks& links, const Destination& destination,
                 Millis verify_every, std::function<std::string()> describe_fleet)
    : parts_(std::make_unique<Parts>(machine, fleet, links, destination, verify_every, std::move(describe_fleet))) {}

Backups::~Backups() = default;

const BackupOutlook& Backups::outlook() const { return parts_->outlook; }
bool Backups::encrypts() const { return parts_->vault->encrypts(); }

JobProgress Backups::progress(const topology::Job& job) const {
  JobProgress progress{.slots_done = job.outcome ? kSlotCount : 0, .slots_total = kSlotCount};
  const std::vector<BackupProgress>& jobs = outlook().board.jobs;
  const auto told = std::ranges::find(jobs, job.id, &BackupProgress::job);
  if (job.finished() || told == jobs.end()) return progress;
  progress.slots_done = told->slots_done;
  progress.bytes_done = told->bytes_done;
  progress.bytes_total = std::max(told->bytes_total, told->bytes_done);
  if (told->bytes_done == 0 || told->elapsed < Seconds(1)) return progress;
  progress.bytes_per_second =
      static_cast<double>(told->bytes_done) / std::chrono::duration<double>(told->elapsed).count();
  progress.seconds_left = static_cast<double>(progress.bytes_total - progress.bytes_done) / progress.bytes_per_second;
  return progress;
}

void Backups::read_catalog(std::function<void(Result<std::vector<Archive>>)> done) {
  Services& services = *parts_->services;
  services.readers.lane().run(parts_->lifetime, [&services] { return services.catalog.read_all(); }, std::move(done));
}

void Backups::recheck(const Archive& archive, std::function<void(Status)> done) {
  Services& services = *parts_->services;
  const auto verify = [&vault = services.vault, copy = archive]() mutable { return verify_known_damage(vault, copy); };
  services.restorers.lane().run(parts_->lifetime, verify, std::move(done));
}

void Backups::read_object(const std::string& name, std::function<void(Result<std::string>)> done) {
  Services& services = *parts_->services;
  services.readers.lane().run(
      parts_->lifetime, [&services, name] { return services.vault.get(name); }, std::move(done));
}

}  // namespace redoubt::clusterd::backups
