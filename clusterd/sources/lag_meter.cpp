#include "clusterd/sources/lag_meter.h"

#include <fmt/format.h>
#include <algorithm>

#include "clusterd/api/json.h"
#include "clusterd/sources/round.h"

namespace redoubt::clusterd::sources {
namespace {

constexpr std::size_t kMostSamples = 1000;
constexpr Seconds kLastingSilence{1};

}  // namespace

void LagMeter::measure(Instant asked, const Result<ServerInfo>& source, const Result<ServerInfo>& primary,
                       SourceStatus& status) {
  using Link = SourceStatus::Link;
  const bool is_blind = !source && is_forbidden(source.error());
  silent_since_ = source || is_blind ? std::nullopt : std::optional(silent_since_.value_or(asked));
  const bool is_orphan = source && !source->is_primary && !source->link_up && source->hold.empty();
  if (source && !is_orphan) {
    if (std::exchange(history_, source->history) != source->history) unreached_.clear();
    if (unreached_.size() < kMostSamples) unreached_.push_back({asked, source->offset});
    status.source_memory = source->memory;
  }
  const bool is_same_stream = primary && primary->history == history_;
  for (; is_same_stream && !unreached_.empty() && unreached_.front().offset <= primary->offset;
       unreached_.pop_front()) {
    level_at_ = unreached_.front().at;
  }
  if (source && primary) {
    status.lag_bytes =
        is_same_stream ? std::optional(std::max<std::int64_t>(0, source->offset - primary->offset)) : std::nullopt;
  }
  status.lag = level_at_ ? std::optional(std::chrono::floor<Millis>(asked - *level_at_)) : std::nullopt;
  status.copied_bytes = primary ? primary->copied_bytes : 0;

  status.cause.clear();
  if (primary && !primary->link_up && !primary->link_error.empty()) {
    status.cause = printable(primary->link_error);
  } else if (silent_since_ && asked - *silent_since_ >= kLastingSilence) {
    status.cause = "the cluster daemon cannot ask it: " + source.error().message;
  } else if (is_orphan) {
    status.cause = "it is a replica, and has lost its own primary";
  }
  if (!status.cause.empty()) {
    status.link = Link::kDown;
  } else {
    status.link = primary && primary->link_up      ? Link::kFollowing
                  : primary && primary->is_copying ? Link::kCopying
                                                   : Link::kConnecting;
  }
}

}  // namespace redoubt::clusterd::sources
