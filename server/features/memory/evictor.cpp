#include "server/features/memory/evictor.h"

#include <algorithm>

#include "common/config/settings.h"
#include "server/data/keyspace/databases.h"
#include "server/data/keyspace/disposal.h"
#include "server/engine/client.h"
#include "server/engine/dispatcher.h"
#include "server/engine/ticker.h"
#include "server/features/memory/memory_gauge.h"

namespace redoubt::server {
namespace {

constexpr std::string_view kPolicyNames[] = {"volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl",
                                             "volatile-lrm", "allkeys-lru",  "allkeys-lfu",     "allkeys-random",
                                             "allkeys-lrm",  "noeviction"};
constexpr std::size_t kPoolSize = 16;

}  // namespace

Evictor::Evictor(Registry& registry, net::Scheduler& scheduler, Ticker& ticker, MemoryGauge& gauge,
                 Databases& databases, Dispatcher& dispatcher)
    : clock_(scheduler),
      gauge_(gauge),
      databases_(databases),
      keyspace_(databases.context()),
      dispatcher_(dispatcher),
      took_(registry.took),
      continuation_(scheduler) {
  const auto reapply = [this]() -> Status {
    apply_settings();
    return {};
  };
  AccessClock& clock = keyspace_.clock;
  config::Settings& settings = registry.settings;
  settings.add(
      {.name = "maxmemory",
       .value = config::bytes(limit_, 0, INT64_MAX),
       .help = "The memory, buffers aside, that the node may use before it evicts or refuses writes; 0 means no limit.",
       .on_change = reapply});
  settings.add({.name = "maxmemory-policy",
                .value = config::choice(policy_, {std::begin(kPolicyNames), std::end(kPolicyNames)}),
                .help = "Which keys are evicted at maxmemory.",
                .on_change = reapply});
  settings.add({.name = "maxmemory-samples",
                .value = config::integer(samples_, 1, 64),
                .help = "How many keys are compared for each eviction."});
  settings.add(
      {.name = "maxmemory-eviction-tenacity",
       .value = config::integer(tenacity_, 0, 100),
       .help = "How long one command may wait for evictions, in steps of 50 microseconds; 100 means no limit."});
  settings.add({.name = "lfu-log-factor",
                .value = config::integer(clock.log_factor, 0, INT32_MAX),
                .help = "How slowly a key's count of uses grows under LFU."});
  settings.add({.name = "lfu-decay-time",
                .value = config::integer(clock.decay_minutes, 0, INT32_MAX),
                .help =
                    "Under LFU, a key's count of uses falls by one each time it has been idle for this many minutes; "
                    "0 means that it never falls."});
  dispatcher.add_gate(GateOrder::kMemory, *this);
  ticker.tick.connect([this] {
    if (enabled) gauge_.recount();
  });
}

void Evictor::start() { apply_settings(); }

void Evictor::apply_settings() {
  using Mode = AccessClock::Mode;
  const std::string_view name = policy_name();
  keyspace_.clock.mode = name.ends_with("lfu")   ? Mode::kFrequency
                         : name.ends_with("lrm") ? Mode::kLastChange
                                                 : Mode::kLastUse;
  pool_.clear();
  sparse_.clear();
  out_of_memory_ = false;
  enabled = limit_ > 0;
  if (!enabled) return;
  gauge_.recount();
  continuation_.after(Micros::zero(), [this] { make_room(); });
}

std::string_view Evictor::policy_name() const { return kPolicyNames[static_cast<int>(policy_)]; }

std::size_t Evictor::excluded_bytes() const {
  std::size_t total = gauge_.buffers();
  for (const auto& bytes : excluded_) total += bytes();
  return total;
}

std::size_t Evictor::counted_bytes() const {
  const std::size_t used = gauge_.used();
  return used - std::min(used, excluded_bytes());
}

std::size_t Evictor::room_for_value() const {
  if (limit() == 0) return SIZE_MAX;
  return policy_ == Policy::kNone ? limit() - std::min(limit(), counted_bytes()) : limit();
}

Verdict Evictor::admit(const Request& request) {
  const Client& client = request.client;
  // Nothing is evicted in the middle of a script, whose calls keep the verdict from its start.
  if (!dispatcher_.busy()) out_of_memory_ = !make_room();
  // Queueing takes memory too.
  const bool adds = request.has(Flag::kDenyOom) || (client.transaction && !request.command.has(Flag::kNotQueued));
  if (!out_of_memory_ || !adds || client.ignores_oom) return Verdict::admit();
  if (client.restores && counted_bytes() < limit() + limit() / 16) return Verdict::admit();
  return Verdict::refuse(error("OOM command not allowed when used memory > 'maxmemory'."));
}

bool Evictor::over_limit() const {
  const std::size_t used = gauge_.used();
  return enabled && used > limit() && used > limit() + excluded_bytes();
}

bool Evictor::make_room() {
  if (!over_limit() || keyspace_.replica) return true;
  if (policy_ == Policy::kNone) return false;
  if (!keyspace_.may_drop()) return true;
  const Instant started = clock_.now();
  const Instant deadline = tenacity_ == 100 ? Instant::max() : started + Micros(50) * tenacity_;
  bool possible = true;
  // Values that wait for the freeing thread still count as used, so evicting meanwhile could evict far too much.
  while (over_limit() && disposals_pending() == 0 && (possible = evict_one()) && clock_.now() < deadline) {
  }
  took_("eviction-cycle", clock_.now() - started);
  if (possible && over_limit()) continuation_.after(Micros(100), [this] { make_room(); });
  return possible;
}

bool Evictor::evict_one() {
  bool has_prospects = false;
  for (int db = 0; db < databases_.count(); ++db) has_prospects |= sample(db);
  while (!pool_.empty()) {
    const Candidate best = std::move(pool_.back());
    pool_.pop_back();
    Db& db = databases_[best.db];
    const Key key(best.name);
    Record* record = db.table().find(key);
    if (record == nullptr || !keyspace_.may_drop(key.slot)) continue;
    if (policy_ < Policy::kAllLru && !record->expiry()) continue;
    dispatcher_.run_chore([&] { db.drop(key, record, Event::kEvicted); });
    return true;
  }
  return has_prospects;
}

// Returns whether the database has keys that can be evicted, as far as is known.
bool Evictor::sample(int db) {
  constexpr int kMostDraws = 1000;  // Most keys may be in slots that a move protects.
  const KeyTable& table = databases_[db].table();
  const bool only_volatile = policy_ < Policy::kAllLru;
  SparseSampler* const sparse = only_volatile && SparseSampler::suits(table) ? &sparse_[db] : nullptr;
  if (sparse != nullptr && !sparse->search(table, sampler())) return true;
  std::int64_t taken = 0;
  for (int draws = 0; taken < samples_ && draws < kMostDraws; ++draws) {
    const Record* record = sparse != nullptr ? sparse->draw(table, sampler())
                           : only_volatile   ? table.random_volatile(sampler())
                                             : table.random(sampler());
    if (record == nullptr) return sparse != nullptr;
    if (!keyspace_.may_drop(slot_of(record->name()))) continue;
    ++taken;
    const std::uint64_t scored = score(*record);
    if (pool_.size() == kPoolSize && scored <= pool_.front().score) continue;
    if (pool_.size() == kPoolSize) pool_.erase(pool_.begin());
    pool_.insert(std::ranges::upper_bound(pool_, scored, {}, &Candidate::score),
                 {scored, db, std::string(record->name())});
  }
  return taken > 0;
}

std::uint64_t Evictor::score(const Record& record) const {
  const AccessClock& clock = keyspace_.clock;
  if (policy_ == Policy::kAllRandom || policy_ == Policy::kVolatileRandom) return sampler()();
  if (policy_ == Policy::kVolatileTtl) return ~static_cast<std::uint64_t>(count_of(*record.expiry()));
  if (clock.mode == AccessClock::Mode::kFrequency) return 255 - clock.frequency(record);
  return clock.idle_time(record).count();
}

}  // namespace redoubt::server
