#include "sentinel/nodes/doubt.h"

#include <fmt/format.h>

#include <utility>

namespace redoubt::sentinel {
namespace {

// Several, since TCP repeats a lost packet at once only if a later one gets through.
constexpr int kProbesInTimeout = 4;

}  // namespace

void Doubt::set_witness(const std::optional<control::Silence>& witness, Instant now) {
  const bool begins = witness && !witness_;
  witness_ = witness;
  if (!witness) wait_.reset();
  if (!begins || verdict_) return;
  begin_wait(now);
  next_probe_ = now;
}

bool Doubt::withdraw() { return std::exchange(verdict_, std::nullopt).has_value(); }

void Doubt::begin_wait(Instant now) {
  wait_.emplace(now);
  timeout_ = std::max(link_timeout(now), mistakes_.timeout(down_after_, now));
  next_probe_ = now + Micros(timeout_) / kProbesInTimeout;
}

void Doubt::on_ping(Instant now) {
  if (witness_ && !wait_ && !verdict_) begin_wait(now);
}

void Doubt::on_heard(std::optional<Micros> round_trip, bool is_same_run, bool is_awaited, Instant now) {
  // A longer silence is an outage, which fixed detection would have acted on too.
  if (round_trip && *round_trip < down_after_) delays_.note(*round_trip, now);
  if (withdraw() && is_same_run && now - silent_since_ < down_after_) mistakes_.note(now - silent_since_, now);
  wait_.reset();
  if (is_awaited) on_ping(now);
}

Doubt::Step Doubt::on_time(Instant now) {
  if (!wait_) return {};
  if (wait_->has_run_out(timeout_, now)) {
    verdict_ = explain(now);
    silent_since_ = wait_->began() - witness_->timeout;
    wait_.reset();
    return {.suspects = true};
  }
  if (now < next_probe_) return {};
  next_probe_ = now + Micros(timeout_) / kProbesInTimeout;
  return {.probes = true};
}

std::optional<Instant> Doubt::next_time() const {
  if (!wait_) return std::nullopt;
  return std::min(next_probe_, wait_->deadline(timeout_));
}

topology::Timeout Doubt::explain(Instant now) const {
  const auto why = [&](Millis timeout, Micros worst, std::string_view what) {
    if (timeout >= down_after_) return fmt::format("{} ms (down_after_ms, the most)", timeout.count());
    if (timeout <= control::kLeastTimeout) return fmt::format("{} ms (the least)", timeout.count());
    return fmt::format("{} ms (since {} was about {} ms)", timeout.count(), what,
                       std::chrono::round<Millis>(worst).count());
  };
  constexpr std::string_view kLink = "the link's worst recent delay";
  const std::string first = witness_->timeout == Millis(0)
                                ? "a replica's link to the primary closed"
                                : "a replica heard nothing for " + why(witness_->timeout, witness_->worst_delay, kLink);
  const std::string second = mistakes_.timeout(down_after_, now) > link_timeout(now)
                                 ? why(timeout_, mistakes_.worst_delay(now), "the silence of a recent wrong suspicion")
                                 : why(timeout_, delays_.worst_delay(now), kLink);
  return {witness_->timeout + timeout_,
          fmt::format("detection is adaptive: {}, and then the sentinel's probes had no answer for {}", first, second)};
}

}  // namespace redoubt::sentinel
