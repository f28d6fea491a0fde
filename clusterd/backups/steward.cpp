#include "clusterd/backups/steward.h"

#include <algorithm>

#include "clusterd/backups/streams.h"
#include "clusterd/backups/upkeep.h"
#include "common/base/log.h"

namespace redoubt::clusterd::backups {
namespace {

using News = topology::ReportBackup::News;

constexpr Millis kFirstRetry{500};
constexpr Millis kLongestRetry{15'000};
constexpr Millis kLongestUpkeepPause{10'000};
constexpr Millis kDamageRecheckPause{600'000};
constexpr std::chrono::days kLeftoverAge{1};
constexpr std::size_t kLongestShownError = 400;

std::string shortened(const std::string& error) { return error.substr(0, kLongestShownError); }

Status verify_news(const Vault& vault, Archive& archive, const std::vector<std::string>& manifests,
                   const decltype(Archive::pages)& known) {
  for (const std::string& id : manifests) {
    if (archive.manifests.contains(id)) TRY(verify_manifest(vault, archive, *archive.manifests.at(id)));
  }
  for (const auto& [id, page] : archive.pages) {
    if (!known.contains(id) || known.at(id)->segments.size() != page->segments.size())
      TRY(find_missing_segments(vault, archive, *page));
  }
  return {};
}

}  // namespace

Steward::Steward(Services& services, BackupStatus status, Millis verify_every, std::size_t& waiting_bytes,
                 EndJob end_job)
    : services_(services),
      verify_every_(verify_every),
      waiting_bytes_(waiting_bytes),
      end_job_(std::move(end_job)),
      status_(std::move(status)) {}

void Steward::tick(const Wishes& wishes) {
  subject_ = wishes.subject;
  if (!job_.empty() && job_ != wishes.job) {
    job_ = {};
    round_.reset();
  }
  const bool may_try = services_.loop.now() >= retry_at_ || !wishes.job.empty();
  if (!archive_) {
    job_ = wishes.job;
    if (may_try) load();
    return;
  }
  follow_streams(wishes);
  if (!round_ && may_try) begin_round(wishes);
  if (wishes.policy && !in_upkeep_ && services_.loop.now() >= next_upkeep_) begin_upkeep(*wishes.policy);
}

bool Steward::wind_down() {
  round_.reset();
  job_ = {};
  follow_streams({});
  return recorders_.empty();
}

void Steward::load() {
  if (std::exchange(is_loading_, true)) return;
  const auto read = [&catalog = services_.catalog, subject = subject_] { return catalog.read(subject); };
  services_.readers.lane().run(lifetime_, read, [this](Result<Archive> archive) {
    is_loading_ = false;
    if (!archive) return fail(archive.error());
    status_.error.clear();
    status_.last_backup.reset();
    learn(archive.take());
    // The last daemon may have gone before it read its newest backup back.
    if (!archive_->manifests.empty()) unverified_.push_back(archive_->manifests.rbegin()->first);
  });
}

void Steward::follow_streams(const Wishes& wishes) {
  std::set<topology::GroupId> followed;
  for (const topology::Group* group : wishes.groups) {
    if (!wishes.policy || !wishes.policy->continuous) break;
    const auto on_gap = [this, name = group->name](const std::string& cause) {
      report(News::kGap, fmt::format("The backup of group {} has a gap, and goes on from a new snapshot. Its primary "
                                     "could not resume the stream, which had stopped: {}.",
                                     name, cause));
    };
    const topology::GroupId& id = *followed.insert(topology::group_id(subject_.fleet, *group)).first;
    recorders_.try_emplace(id, services_, *archive_, *group, waiting_bytes_, on_gap).first->second.tick(*group);
  }
  for (auto each = recorders_.begin(); each != recorders_.end();) {
    each = !followed.contains(each->first) && each->second.wind_down() ? recorders_.erase(each) : std::next(each);
  }
}

void Steward::begin_round(const Wishes& wishes) {
  std::vector<std::string> without_base;
  for (const topology::Group* group : wishes.groups) {
    const auto found = recorders_.find(topology::group_id(subject_.fleet, *group));
    if (found == recorders_.end()) continue;
    if (!found->second.has_tried()) return;
    if (found->second.needs_base()) without_base.push_back(group->name);
  }
  const UnixMillis now = services_.loop.wall();
  const std::optional<UnixMillis>& last = status_.last_backup;
  // A clock that has gone back must not put the next one off.
  const bool is_due =
      wishes.policy && (!last || !status_.error.empty() || std::chrono::abs(now - *last) >= wishes.policy->every);
  const bool is_whole = is_due || !wishes.job.empty() || without_base.size() == wishes.groups.size();
  if (!is_whole && without_base.empty()) return;
  job_ = wishes.job;
  round_began_ = services_.loop.now();
  round_ = std::make_unique<BackupRound>(services_, subject_, is_whole ? std::nullopt : std::optional(without_base),
                                         [this](const Result<Manifest>& manifest) { end_round(manifest); });
}

void Steward::end_round(const Result<Manifest>& manifest) {
  round_.reset();
  if (!manifest) return fail(manifest.error());
  failures_ = 0;
  status_.error.clear();
  for (const Snapshot& snapshot : manifest->snapshots) {
    const auto recorder = recorders_.find(snapshot.opening.claims.group);
    if (recorder != recorders_.end()) recorder->second.on_snapshot(snapshot.opening.place);
  }
  unverified_.push_back(manifest->id);
  next_upkeep_ = {};
  if (!manifest->is_whole()) return;
  status_.last_backup = manifest->at();
  expected_bytes_ = manifest->bytes();
  if (job_.empty()) return report(News::kTaken, fmt::format("A backup of {} was taken.", subject_.title()));
  end_job_({.id = std::exchange(job_, {}), .outcome = {.backup = manifest->id, .keys = manifest->keys()}});
}

void Steward::fail(const Error& why) {
  log::warn("A backup of {} failed: {}", subject_.title(), why.message);
  retry_at_ = services_.loop.now() + std::min(kLongestRetry, kFirstRetry * (1 << std::min(failures_, 8)));
  status_.error = shortened(why.message);
  if (!job_.empty()) return end_job_({.id = std::exchange(job_, {}), .error = status_.error});
  if (failures_++ == 0)
    report(News::kFailed, fmt::format("A backup of {} failed: {}.", subject_.title(), status_.error));
}

void Steward::begin_upkeep(const topology::BackupPolicy& policy) {
  in_upkeep_ = true;
  const UnixMillis now = services_.loop.wall();
  next_upkeep_ = services_.loop.now() + std::min({policy.keep / 2, verify_every_, kLongestUpkeepPause});
  const bool is_thorough = !status_.verified_at || std::chrono::abs(now - *status_.verified_at) >= verify_every_;
  std::set<std::string> open_pages;
  for (const auto& [id, recorder] : recorders_) open_pages.insert(recorder.stored_page());
  const bool rechecks = is_thorough || services_.loop.now() >= next_recheck_;
  if (rechecks) next_recheck_ = services_.loop.now() + kDamageRecheckPause;
  const auto verify = [&services = services_, subject = subject_, is_thorough, rechecks, now, fresh = unverified_,
                       known = archive_->pages]() -> Result<Archive> {
    Archive archive = TRY(services.catalog.read(subject));
    if (rechecks) TRY(verify_known_damage(services.vault, archive));
    TRY(is_thorough ? verify_everything(services.vault, archive) : verify_news(services.vault, archive, fresh, known));
    if (is_thorough) TRY(remove_leftovers(services.vault, archive, now - kLeftoverAge));
    return archive;
  };
  const auto end = [this](Result<Archive> archive) {
    in_upkeep_ = false;
    status_.upkeep_error = archive ? "" : shortened(archive.error().message);
    if (archive) return learn(archive.take());
    next_upkeep_ = std::min(next_upkeep_, services_.loop.now() + kLongestRetry);
  };
  const auto on_verified = [=, this, count = std::ssize(unverified_),
                            cutoff = now - policy.keep](Result<Archive> read) {
    if (read) unverified_.erase(unverified_.begin(), unverified_.begin() + count);
    if (read && is_thorough && !read->manifests.empty()) status_.verified_at = now;
    if (read) check_nothing_vanished(*read);
    if (!read || is_being_restored()) return end(std::move(read));
    const auto trim = [&vault = services_.vault, archive = read.take(), cutoff,
                       open_pages]() mutable -> Result<Archive> {
      TRY(prune(vault, archive, cutoff, open_pages));
      return std::move(archive);
    };
    services_.keepers.lane().run(lifetime_, trim, end);
  };
  services_.keepers.lane().run(lifetime_, verify, on_verified);
}

// As when a share is unmounted, or mounted again. What is there now may not be what the catalog says.
void Steward::check_nothing_vanished(const Archive& archive) {
  const Manifest* newest = archive_->newest_good_backup();
  if (newest == nullptr || archive.manifests.contains(newest->id) || !archive.faults.empty()) return;
  report(News::kDamaged,
         fmt::format("The backup {} of {} has gone from the destination.", newest->id, subject_.title()));
  status_.verified_at.reset();
  next_upkeep_ = {};
}

// New damage calls for a new backup at once, and for a new beginning of each stream that it has broken.
void Steward::learn(Archive archive) {
  const std::vector<std::string> problems = archive.problems();
  const std::vector<std::string> known = archive_ ? archive_->problems() : std::vector<std::string>();
  const auto news =
      std::ranges::find_if(problems, [&](const auto& each) { return std::ranges::count(known, each) == 0; });
  const bool is_worse = news != problems.end() && (archive_ || problems.size() > status_.damaged);
  if (is_worse)
    report(News::kDamaged, fmt::format("A backup of {} cannot be read back: {}.", subject_.title(), shortened(*news)));
  status_.damaged = problems.size();
  status_.damage = problems.empty() ? "" : shortened(problems.front());
  const Manifest* newest = archive.newest_good_backup();
  if (newest != nullptr) expected_bytes_ = newest->bytes();
  // A backup that has not been verified yet may be newer than this reading of the archive.
  if (unverified_.empty()) status_.last_backup = newest != nullptr ? std::optional(newest->at()) : std::nullopt;
  const Streams streams(archive);
  for (auto& [id, recorder] : recorders_) {
    const Page* page = archive.newest_page_of(id);
    if (page != nullptr && !streams.can_restore_end_of(*page)) recorder.doubt_base(page->to);
  }
  archive_ = std::move(archive);
}

bool Steward::is_being_restored() const {
  return std::ranges::any_of(services_.fleet.topology().jobs, [&](const topology::Job& job) {
    return !job.finished() && job.restore && job.restore->archive == subject_.id;
  });
}

void Steward::report(News news, std::string message) const {
  services_.fleet.propose(
      {.change = topology::ReportBackup{subject_.group(), subject_.cluster(), news, std::move(message)}},
      [](const topology::Verdict&) {});
}

BackupStatus Steward::status() const {
  BackupStatus status = status_;
  if (!archive_) return status;
  status.stream_through.reset();
  status.stream_error.clear();
  for (const auto& [id, recorder] : recorders_) {
    const UnixMillis through = recorder.restorable_through();
    status.stream_through = std::min(through, status.stream_through.value_or(through));
    if (status.stream_error.empty()) status.stream_error = shortened(recorder.error());
  }
  return status;
}

std::optional<BackupProgress> Steward::progress() const {
  if (!round_ || job_.empty()) return std::nullopt;
  return BackupProgress{job_, round_->slots().size(), round_->bytes(), std::max(expected_bytes_, round_->bytes()),
                        std::chrono::floor<Millis>(services_.loop.now() - round_began_)};
}

}  // namespace redoubt::clusterd::backups
