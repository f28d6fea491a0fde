#include "clusterd/backups/restore.h"

#include <atomic>
#include <future>

#include "clusterd/backups/piece_reader.h"
#include "clusterd/backups/upkeep.h"
#include "common/backup/key_requests.h"
#include "common/base/split.h"
#include "common/base/text.h"
#include "common/control/user_rules.h"

namespace redoubt::clusterd::backups {
namespace {

constexpr std::size_t kBatchBytes = 1 << 20;
constexpr int kMostPasses = 10;

// A group of the target.
struct TargetGroup {
  std::string name;
  std::size_t unawaited_replicas;  // Under async.
};

}  // namespace

struct Restore::Shared {
  std::atomic<bool> is_abandoned = false;
  std::atomic<std::uint64_t> slots_done = 0;
  std::atomic<std::uint64_t> bytes_done = 0;
  std::atomic<std::uint64_t> bytes_total = 0;
};

// All of it runs on the restore's thread, and reaches the Restore only through on_loop().
class Restore::Run {
 public:
  explicit Run(Restore& restore)
      : services_(restore.services_),
        restore_(&restore),
        alive_(restore.lifetime_),
        shared_(restore.shared_),
        order_(*restore.job_.restore),
        is_into_cluster_(!restore.job_.cluster.empty()) {}

  Result<topology::BackupOutcome> run() {
    Archive archive =
        TRY(services_.catalog.read({order_.archive, order_.from, order_.archive.starts_with("cluster-")}));
    const PieceReader reader{services_.vault, [this](std::size_t size) { return count(size); },
                             [&](const std::string& object, const Error& what) {
                               archive.damage[object] = what.message;
                               std::ignore = record_damage(services_.vault, order_.archive, object, what);
                             }};
    const Result<RestorePlan> sound = find_sound_plan(reader, archive);
    if (!sound) return error("{}. Nothing was written", sound.error().message);
    const RestorePlan& plan = *sound;
    for (int pass = 0; pass < kMostPasses; ++pass) {
      TRY(may_have_lost_writes());
      const Result<topology::BackupOutcome> outcome = fill(reader, plan);
      if (!outcome) return error("{}. The target may hold some of the keys", outcome.error().message);
      if (!std::exchange(is_unchecked_, false) && !TRY(may_have_lost_writes())) return outcome;
      for (const Piece& piece : plan.pieces) shared_->bytes_total += PieceReader::bytes_to_read(piece);
    }
    return error("the target kept failing over, and may have lost some of the keys");
  }

 private:
  Status count(std::size_t bytes) {
    shared_->bytes_done += bytes;
    return shared_->is_abandoned ? error("the restore was abandoned") : Status();
  }

  template <typename T>
  std::future<Result<T>> on_loop(std::function<void(Restore&, std::function<void(Result<T>)>)> start) {
    const auto promise = std::make_shared<std::promise<Result<T>>>();
    services_.loop.post([restore = restore_, alive = alive_, promise, start = std::move(start)] {
      if (!alive.expired()) start(*restore, [promise](Result<T> result) { promise->set_value(std::move(result)); });
    });
    return promise->get_future();
  }

  // An abandoned restore breaks its promises.
  template <typename T>
  Result<T> await(std::future<Result<T>> future) {
    do {
      TRY(count(0));
    } while (future.wait_for(Millis(50)) != std::future_status::ready);
    TRY(count(0));
    return future.get();
  }

  Result<bool> may_have_lost_writes() {
    return await(on_loop<bool>([](Restore& restore, auto done) { done(restore.may_have_lost_writes()); }));
  }

  Result<std::vector<TargetGroup>> target_groups() {
    return await(on_loop<std::vector<TargetGroup>>([](Restore& restore, auto done) {
      std::vector<TargetGroup> groups;
      for (const auto* group :
           groups_of_whole(restore.services_.fleet.topology(), restore.job_.group, restore.job_.cluster)) {
        groups.push_back({group->name, group->is_sync() ? 0 : group->nodes.size() - 1});
      }
      groups.empty() ? done(error("the target has been deleted, or has joined a cluster")) : done(groups);
    }));
  }

  std::future<Result<BatchOutcome>> send(Batch batch) {
    return on_loop<BatchOutcome>([batch = std::make_shared<const Batch>(std::move(batch))](
                                     Restore& restore, auto done) { restore.filler_.send(batch, done); });
  }

  backup::Server server_of(const TargetGroup& group, std::uint64_t db = 0) {
    return {"group " + group.name, [this, db, name = group.name](resp::Argv request) -> Result<resp::Value> {
              Batch batch{.db = db, .group = name};
              batch.add({}, request);
              return TRY(await(send(std::move(batch)))).last_reply;
            }};
  }

  backup::KeyRequests requests_for(backup::KeyRequests::Send send) const {
    backup::KeyRequests keys(wall_now(), std::move(send));
    keys.match = order_.match;
    keys.replace = order_.replace;
    keys.gathers_strings = true;
    return keys;
  }

  // Where a snapshot proves to be damaged, an older one may lead to the same moment.
  Result<RestorePlan> find_sound_plan(const PieceReader& reader, const Archive& archive) {
    for (RestorePlan plan = TRY(plan_for(archive, order_));;) {
      const std::size_t damaged = archive.damage.size();
      const Status verified = verify(reader, plan);
      if (verified) return plan;
      Result<RestorePlan> other = plan_for(archive, order_);
      if (archive.damage.size() == damaged || order_.backup || !other) return verified.error();
      plan = other.take();
    }
  }

  Status verify(const PieceReader& reader, const RestorePlan& plan) {
    shared_->bytes_total = shared_->bytes_done.load();
    for (const Piece& piece : plan.pieces)
      shared_->bytes_total += PieceReader::bytes_to_verify(piece) + PieceReader::bytes_to_read(piece);
    std::uint64_t highest_db = 0;
    backup::KeyRequests keys = requests_for([&](std::uint64_t db, Slot, resp::Argv) {
      highest_db = std::max(highest_db, db);
      return Status();
    });
    for (const Piece& piece : plan.pieces) {
      keys.slots = piece.slots;
      TRY(reader.verify(piece, keys));
      TRY(keys.flush());
    }
    TRY(check_database(highest_db));
    for (const TargetGroup& group : TRY(target_groups())) {
      if (!order_.match) TRY(keys.definitions.check_libraries(server_of(group)));
    }
    return {};
  }

  // Before any key is sent to it, since keys that follow a refused SELECT would land in another database.
  Status check_database(std::uint64_t db) {
    if (db <= highest_db_) return {};
    if (is_into_cluster_) return error("the backup has keys in database {}, and a cluster has only database 0", db);
    TRY(server_of(TRY(target_groups()).front(), db).call({"ECHO", "database"}));
    highest_db_ = db;
    return {};
  }

  Result<topology::BackupOutcome> fill(const PieceReader& reader, const RestorePlan& plan) {
    std::map<std::string, backup::Removals> removals;
    for (const TargetGroup& group : TRY(target_groups())) {
      removals[group.name] = TRY(backup::removals_of(server_of(group)));
    }
    existing_ = shared_->slots_done = 0;
    bool owes_users = order_.users;
    backup::KeyRequests keys = requests_for([&](std::uint64_t db, Slot slot, resp::Argv request) -> Status {
      // They go before any key, and a replay tells of them before its keys.
      if (std::exchange(owes_users, false)) TRY(set_users(*plan.manifest, keys.users));
      if (db != batch_.db || batch_.bytes.size() >= kBatchBytes) TRY(pass_batch_on());
      batch_.db = db;
      batch_.add(slot, request);
      return {};
    });
    for (const Piece& piece : plan.pieces) {
      keys.slots = piece.slots;
      TRY(reader.read(piece, plan.at, keys));
      TRY(keys.flush());
      if (std::exchange(owes_users, false)) TRY(set_users(*plan.manifest, keys.users));
      shared_->slots_done += piece.slots.size();
    }
    TRY(pass_batch_on());
    TRY(pass_batch_on());
    const std::vector<TargetGroup> groups = TRY(target_groups());
    if (!order_.match) TRY(keys.definitions.create_indexes(server_of(groups.front())));
    for (const TargetGroup& group : groups) {
      const backup::Server server = server_of(group);
      if (!order_.match) TRY(keys.definitions.load_libraries(server));
      if (!order_.match) TRY(backup::check_nothing_removed(server, removals[group.name]));
      // A new primary cannot say what the old one evicted or flushed, so another pass puts back whatever is missing.
      if (!order_.match) is_unchecked_ |= TRY(backup::removals_of(server)).run != removals[group.name].run;
      if (group.unawaited_replicas > 0) TRY(server.call({"WAIT", std::to_string(group.unawaited_replicas), "5000"}));
    }
    // In a target that was empty, a key that exists is from an earlier try.
    const std::uint64_t existing = order_.match ? existing_ : 0;
    return topology::BackupOutcome{.keys = keys.sent - existing, .existing = existing, .expired = keys.expired};
  }

  // The next batch is gathered while this one is under way.
  Status pass_batch_on() {
    while (under_way_.valid()) {
      const BatchOutcome outcome = TRY(await(std::move(under_way_)));
      existing_ += outcome.existing;
      if (outcome.rest) under_way_ = send(std::move(*outcome.rest));
    }
    TRY(check_database(batch_.db));
    if (!batch_.requests.empty()) under_way_ = send(std::exchange(batch_, {}));
    return {};
  }

  // No user is opened up: one that needs a password in the backup, or in the target, keeps it.
  Status set_users(const Manifest& manifest, const control::RulesByUser& replayed) {
    control::RulesByUser stored;
    for (const auto& [name, rules] : manifest.users) stored[name] = rules;
    control::RulesByUser users = replayed.empty() ? stored : replayed;
    for (const std::string& name : control::weakened_users(stored, users)) {
      if (stored.contains(name)) users[name] = stored[name];
    }
    const std::vector<TargetGroup> groups = TRY(target_groups());
    const control::RulesByUser own = control::parse_acl_list(TRY(server_of(groups.front()).call({"ACL", "LIST"})));
    for (const std::string& name : control::weakened_users(own, users)) users.erase(name);
    for (const auto& [name, rules] : users) {
      std::vector<std::string_view> request{"ACL", "SETUSER", name, "reset"};
      for (const std::string_view rule : split(rules, ' ')) request.push_back(rule);
      for (const TargetGroup& group : groups) TRY(server_of(group).run(request));
    }
    return {};
  }

  Services& services_;
  Restore* restore_;
  std::weak_ptr<bool> alive_;
  std::shared_ptr<Shared> shared_;
  const topology::RestoreOrder order_;
  const bool is_into_cluster_;
  Batch batch_;
  std::future<Result<BatchOutcome>> under_way_;
  std::uint64_t existing_ = 0;
  bool is_unchecked_ = false;
  std::uint64_t highest_db_ = 0;  // That the target is known to have.
};

Restore::Restore(Services& services, const topology::Job& job, std::function<bool()> may_write, Done done)
    : services_(services),
      job_(job),
      began_(services.loop.now()),
      filler_(services, job.group, job.cluster, std::move(may_write)),
      shared_(std::make_shared<Shared>()) {
  services.restorers.lane().run(
      lifetime_, [run = std::make_shared<Run>(*this)] { return run->run(); }, std::move(done));
}

Restore::~Restore() { shared_->is_abandoned = true; }

BackupProgress Restore::progress() const {
  return {job_.id, shared_->slots_done, shared_->bytes_done, shared_->bytes_total,
          std::chrono::floor<Millis>(services_.loop.now() - began_)};
}

bool Restore::may_have_lost_writes() {
  bool may = false;
  for (const topology::Group* group : groups_of_whole(services_.fleet.topology(), job_.group, job_.cluster)) {
    const topology::Epoch before = std::exchange(epochs_[group->name], group->epoch);
    const bool was_lossy = !group->losses.empty() && group->losses.back().epoch > before;
    may |= before != group->epoch && (!group->is_sync() || was_lossy);
  }
  return may;
}

}  // namespace redoubt::clusterd::backups
