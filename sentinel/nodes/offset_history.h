// A primary's recent offsets, as one sentinel saw them. They tell how old the data of a replica is.
#pragma once

#include <deque>

#include "common/base/time.h"
#include "common/topology/ids.h"

namespace redoubt::sentinel {

class OffsetHistory {
 public:
  struct Sample {
    Instant at;
    topology::ReplOffset offset{};
  };

  void add(Sample sample, Millis span) {
    constexpr int kSamplesInSpan = 20;
    // The primary has begun another history.
    if (sample.offset < newest_.offset) *this = {};
    newest_ = sample;
    if (samples_.empty() || sample.at - samples_.back().at >= span / kSamplesInSpan) samples_.push_back(sample);
    for (; samples_.size() > 1 && sample.at - samples_.front().at > span; samples_.pop_front()) {
      settled_ = samples_.front().offset;
    }
  }

  bool empty() const { return samples_.empty(); }
  const Sample& newest() const { return newest_; }
  // An offset that the primary had reached more than `span` before the newest sample.
  topology::ReplOffset settled() const { return settled_; }

 private:
  std::deque<Sample> samples_;
  Sample newest_;
  topology::ReplOffset settled_{};
};

}  // namespace redoubt::sentinel
