// Keeps the data within maxmemory: before a command runs it evicts by the chosen policy, and refuses commands that
// would add data when it cannot.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/net/scheduler.h"
#include "server/engine/gate.h"
#include "server/engine/registry.h"
#include "server/features/memory/sparse_sampler.h"

namespace redoubt::server {

class Databases;
class Dispatcher;
class MemoryGauge;
class Ticker;
struct KeyspaceContext;

class Evictor final : private Gate {
 public:
  Evictor(Registry& registry, net::Scheduler& scheduler, Ticker& ticker, MemoryGauge& gauge, Databases& databases,
          Dispatcher& dispatcher);
  void start();

  // Only data counts toward the limit. The gauge's buffers are left out already; name any other buffer here.
  void exclude(std::function<std::size_t()> bytes) { excluded_.push_back(std::move(bytes)); }
  std::size_t excluded_bytes() const;
  std::size_t counted_bytes() const;
  std::size_t limit() const { return static_cast<std::size_t>(limit_); }
  std::string_view policy_name() const;
  std::size_t room_for_value() const;  // The largest new value that maxmemory allows, if need be by evicting.
  bool over_limit() const;
  // Between commands. Evicts for a moment, and goes on later if that is not enough. False if nothing more can go.
  bool make_room();

 private:
  enum class Policy {
    kVolatileLru,
    kVolatileLfu,
    kVolatileRandom,
    kVolatileTtl,
    kVolatileLrm,
    kAllLru,
    kAllLfu,
    kAllRandom,
    kAllLrm,
    kNone,
  };
  struct Candidate {
    std::uint64_t score;  // The highest goes first.
    int db;
    std::string name;
  };

  Verdict admit(const Request& request) override;
  void apply_settings();
  bool evict_one();  // True also if it evicted nothing, but another call may.
  bool sample(int db);
  std::uint64_t score(const Record& record) const;

  const Clock& clock_;
  MemoryGauge& gauge_;
  Databases& databases_;
  KeyspaceContext& keyspace_;
  Dispatcher& dispatcher_;
  const LatencyEvents& took_;
  net::Timer continuation_;
  std::int64_t limit_ = 0;
  Policy policy_ = Policy::kNone;
  std::int64_t samples_ = 5;
  std::int64_t tenacity_ = 10;
  bool out_of_memory_ = false;
  std::vector<std::function<std::size_t()>> excluded_;
  std::vector<Candidate> pool_;          // The best of recent samples, in order of score.
  std::map<int, SparseSampler> sparse_;  // By database.
};

}  // namespace redoubt::server
