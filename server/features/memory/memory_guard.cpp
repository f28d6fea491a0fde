#include "server/features/memory/memory_guard.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "common/base/log.h"
#include "server/data/keyspace/databases.h"
#include "server/engine/clients.h"
#include "server/engine/dispatcher.h"
#include "server/engine/info.h"
#include "server/engine/registry.h"
#include "server/engine/ticker.h"
#include "server/features/memory/evictor.h"
#include "server/features/memory/write_cost.h"

namespace redoubt::server {
namespace {

constexpr std::int64_t kShortestStep = 256 * 1024;
constexpr std::int64_t kLongestStep = 8 * 1024 * 1024;
constexpr std::int64_t kAmpleRoom = 1024 * 1024 * 1024;
constexpr Seconds kShortageMemory{30};

}  // namespace

MemoryGuard::MemoryGuard(Registry& registry, const Clock& clock, Ticker& ticker, const NodeFacts& facts,
                         MemoryGauge& gauge, const Databases& databases, Clients& clients, Dispatcher& dispatcher,
                         const Evictor& evictor)
    : clock_(clock), facts_(facts), gauge_(gauge), databases_(databases), clients_(clients), evictor_(evictor) {
  dispatcher.add_gate(GateOrder::kMemory, *this);
  ticker.tick.connect([this] { tick(); });
  registry.reset_stats.connect([this] { refused_ = 0; });
  registry.info.add("Memory", [this](InfoWriter& info) { write_info(info); });
  dispatcher.budget = this;
}

void MemoryGuard::start() { measure(); }

std::size_t MemoryGuard::maxmemory() const { return evictor_.limit(); }

void MemoryGuard::check() {
  const std::int64_t used = used_now();
  if (used > most_used_ || used < least_used_) return measure();
  // What was freed may not suit what is allocated next, so with little room growth counts from the lowest point.
  if (tightest_.room() < kAmpleRoom) most_used_ = std::min(most_used_, used + step_);
}

std::size_t MemoryGuard::room_for_data() {
  check();
  if (pressure_.refuses_writes()) return 0;
  // The last write may dip into the reserve.
  return static_cast<std::size_t>(std::max<std::int64_t>(full_at_ - used_now(), 0) + tightest_.reserve() / 4);
}

std::size_t MemoryGuard::room_for_value() { return std::min(room_for_data(), evictor_.room_for_value()); }

Status MemoryGuard::check_room(std::size_t bytes) {
  // What the last reading allowed may since have been taken by another process.
  if (std::cmp_greater(bytes, kLongestStep) && !pressure_.refuses_writes()) measure(static_cast<std::int64_t>(bytes));
  return bytes < room_for_data() ? Status() : refusal();
}

bool MemoryGuard::has_room_for_buffer(std::size_t bytes) {
  const auto wanted = static_cast<std::int64_t>(bytes + bytes / 4);  // The allocator rounds sizes up.
  check();
  if (wanted <= std::min(kLongestStep, tightest_.room_for_writes() / 2)) return true;
  measure(wanted);
  return wanted < tightest_.room() - tightest_.reserve() / 3;
}

Error MemoryGuard::refusal() const {
  return error("OOM command not allowed when memory is running out: {}.", tightest_.describe());
}

Verdict MemoryGuard::admit(const Request& request) {
  if (!request.has(Flag::kDenyOom) || !request.has(Flag::kWrite) || databases_.context().replica)
    return Verdict::admit();
  const std::size_t cost = write_cost(request, databases_.tables()[request.client.db], facts_.max_bulk_bytes);
  const Status room = check_room(cost);
  // A script that has begun to write is stopped halfway only when the node would otherwise die.
  if (room || (request.client.ignores_oom && pressure_.level != Pressure::Level::kCritical &&
               std::cmp_less(cost, tightest_.room() - tightest_.reserve() / 2))) {
    return Verdict::admit();
  }
  note_refusal(cost);
  return Verdict::refuse(room.error());
}

void MemoryGuard::note_refusal(std::size_t bytes) {
  ++refused_;
  const Instant now = clock_.now();
  if (const std::int64_t room = full_at_ - used_now(); room < 2 * tightest_.reserve()) shortage_ = {now, room};
  if (pressure_.refuses_writes() || now < next_warning_) return;
  next_warning_ = now + kShortageMemory;
  log::warn("memory is running out, so a write that needs {} MB is refused with -OOM: {}", bytes >> 20,
            tightest_.describe());
}

void MemoryGuard::tick() {
  const bool is_near = tightest_.room_for_writes() < tightest_.reserve();
  is_near || clock_.now() - measured_at_ >= Seconds(1) ? measure() : check();
}

void MemoryGuard::read_tightest() {
  const std::vector<Ceiling> ceilings = gauge_.ceilings();
  if (!ceilings.empty()) tightest_ = std::ranges::min(ceilings, {}, &Ceiling::room_for_writes);
}

void MemoryGuard::measure(std::int64_t wanted) {
  measured_at_ = clock_.now();
  gauge_.recount();
  read_tightest();
  if (tightest_.room_for_writes() < tightest_.reserve() / 8 + wanted) {
    tightest_.is_of_addresses() ? gauge_.release_addresses() : gauge_.release_pages();
    read_tightest();
  }
  const auto data = static_cast<std::int64_t>(evictor_.counted_bytes());
  const Pressure before = std::exchange(pressure_, pressure_.after(tightest_, data));
  if (pressure_.refuses_writes() && !before.refuses_writes()) {
    log::warn("memory is running out, so {}: {}",
              databases_.context().replica ? "this replica may not be able to go on" : "writes are refused with -OOM",
              tightest_.describe());
  } else if (before.refuses_writes() && !pressure_.refuses_writes()) {
    log::info("there is memory for writes again: {}", tightest_.describe());
  }

  const std::int64_t reserve = tightest_.reserve();
  const std::int64_t used = used_now();
  const std::int64_t room = pressure_.level == Pressure::Level::kRefilling
                                ? std::min(pressure_.most_data - data, tightest_.room() - reserve / 2)
                                : tightest_.room_for_writes();
  // An eighth, because the replicas that grow with this node may be under the same ceiling.
  step_ = std::clamp(std::max(room / 8, reserve / 32), kShortestStep, kLongestStep);
  if (shortage_ && (room > shortage_->room + reserve / 4 || measured_at_ - shortage_->at > kShortageMemory)) {
    shortage_.reset();
  }
  full_at_ = used + room;
  most_used_ = used + step_;
  least_used_ = pressure_.refuses_writes() ? used - step_ : 0;

  Clients::Limits& limits = clients_.limits;
  limits.backlog_bytes = static_cast<std::size_t>(
      std::clamp<std::int64_t>(tightest_.room() / 8, 0, static_cast<std::int64_t>(Clients::Limits().backlog_bytes)));
  if (tightest_.room() < reserve / 4)
    clients_.close_largest(reserve / 4, ClientLink::kLargeBufferBytes, "memory is running out");
}

void MemoryGuard::write_info(InfoWriter& info) const {
  if (tightest_.limit == Ceiling::kUnlimited) return;
  info.field("memory_ceiling_kind", tightest_.name());
  info.field("memory_ceiling", tightest_.limit);
  info.field("memory_ceiling_used", tightest_.used);
  info.field("memory_ceiling_reserve", tightest_.reserve());
  info.field("memory_ceiling_reached", pressure_.refuses_writes() || shortage_.has_value());
  info.field("memory_ceiling_refusals", refused_);
}

}  // namespace redoubt::server
