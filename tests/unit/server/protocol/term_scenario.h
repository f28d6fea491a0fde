// A PrimaryTerm with a stream and a clock under the test's control.
#pragma once

#include <gtest/gtest.h>

#include "server/protocol/primary_term.h"
#include "tests/unit/server/protocol/views.h"

namespace redoubt::server::term_test {

using namespace topology;
using Access = PrimaryTerm::Access;
using Admission = PrimaryTerm::Admission;

struct Scenario : PrimaryTerm::Stream {
  explicit Scenario(const std::vector<std::string>& in_sync, Durability durability = Durability::kSync)
      : view(three_nodes(durability, in_sync)) {}
  Scenario(NodeView first, Millis unserved) : view(std::move(first)), term(view, *this, now, now + unserved) {}

  ReplOffset end() override { return ReplOffset{length}; }
  ReplOffset write_marker() override { return ReplOffset{++length}; }
  BootTime since_boot() override { return BootTime(now.time_since_epoch()); }

  void run(Access access) {
    ASSERT_EQ(term.admit(access, now), Admission::kRun);
    if (access == Access::kWrite) length += 10;
    term.on_batch_end(PrimaryTerm::Batch{++batches}, now);
  }
  void confirm(const std::string& name) { confirm(name, end()); }
  void confirm(const std::string& name, ReplOffset offset) {
    term.on_confirmation({member(name), view.group->epoch, offset}, now);
  }
  void record(const std::vector<std::string>& in_sync) {
    view.group->in_sync = three_nodes(Durability::kSync, in_sync).group->in_sync;
    view.group->revision = successor(view.group->revision);
    term.on_view(view, now);
  }
  void set_switchover(std::optional<Switchover> intent) {
    view.group->switchover = std::move(intent);
    term.on_view(view, now);
  }
  void pass(Millis time, const std::vector<std::string>& confirming = {}) {
    for (const Instant until = now + time; now < until;) {
      now += term.tick_period();
      for (const std::string& name : confirming) confirm(name);
      term.on_tick(now);
    }
  }
  void catch_up(const std::string& name) {
    confirm(name);
    confirm(name);
  }
  std::uint64_t released() const { return number(term.released()); }
  template <typename Kind>
  const Kind* asks() const {
    return term.request() ? std::get_if<Kind>(&*term.request()) : nullptr;
  }

  NodeView view;
  Instant now{Seconds(100)};
  std::uint64_t length = 50;
  std::uint64_t batches = 0;
  PrimaryTerm term{view, *this, now};
};

}  // namespace redoubt::server::term_test
