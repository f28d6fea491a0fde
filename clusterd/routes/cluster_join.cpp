#include "clusterd/routes/cluster_join.h"

#include <memory>

#include "clusterd/api/call.h"
#include "clusterd/fleet/fleet.h"
#include "clusterd/fleet/gather.h"
#include "clusterd/fleet/node_links.h"
#include "clusterd/jobs/survey.h"

namespace redoubt::clusterd {
namespace {

constexpr int kMostAttempts = 25;
constexpr Millis kRetryPause{20};

class Enroller : public std::enable_shared_from_this<Enroller> {
 public:
  Enroller(ClusterServices services, CallPtr call, ClusterJoin enrolment)
      : services_(services), call_(std::move(call)), enrolment_(std::move(enrolment)) {}

  void survey() {
    const auto groups = groups_except({});
    if (!groups) return call_->fail(groups.error());
    survey_readiness(services_.links, *groups, true, [self = shared_from_this()](Result<ReadinessReport> report) {
      if (!report) return self->call_->fail(node_failure(report.error().message));
      self->call_->settle(self->seal(report->groups_with_data));
    });
  }

 private:
  using Groups = std::vector<const topology::Group*>;

  Result<Groups, Problem> groups_except(const std::set<std::string>& spared) const {
    Groups groups;
    for (const std::string& name : enrolment_.groups) {
      const topology::Group* group = services_.fleet.topology().groups.find(name);
      if (group == nullptr) return conflict(fmt::format("group '{}' has been deleted", name));
      if (!spared.contains(name)) groups.push_back(group);
    }
    return groups;
  }

  Outcome seal(const std::set<std::string>& filled) {
    const topology::Version version = services_.fleet.topology().version;
    const control::Propose proposal{.change = TRY(enrolment_.decide(filled)), .if_version = version};
    TRY(services_.fleet.check_if_match(*call_));
    TRY(services_.fleet.preview(proposal.change));
    const Groups groups = TRY(groups_except(filled));
    const auto ask = [&](std::size_t i, const std::function<void(Status)>& answered) {
      const topology::Group& group = *groups[i];
      services_.links.send(
          group.primary_node().address,
          {"CLUSTER", "SEAL", std::to_string(number(group.epoch)), std::to_string(number(version))},
          [answered, name = group.name](const Result<resp::Value>& reply) {
            answered(reply ? Status() : error("the primary of group {}: {}", name, reply.error().message));
          });
    };
    gather<Status>(groups.size(), ask, [self = shared_from_this(), proposal](const std::vector<Status>& seals) {
      for (const Status& sealed : seals) {
        if (!sealed) return self->retry(node_failure(sealed.error().message));
      }
      self->propose(proposal);
    });
    return {};
  }

  void propose(const control::Propose& proposal) {
    services_.fleet.submit(proposal, [self = shared_from_this()](const Outcome& outcome) {
      if (outcome) return self->enrolment_.then();
      // The change passed its preview, so a conflict means that another came first.
      outcome.error().status == 409 ? self->retry(outcome.error()) : self->call_->fail(outcome.error());
    });
  }

  void retry(const Problem& problem) {
    if (++attempts_ == kMostAttempts) return call_->fail(problem);
    const auto timer = std::make_shared<net::Timer>(services_.loop);
    timer->after(kRetryPause, [self = shared_from_this(), keep = timer] { self->survey(); });
  }

  ClusterServices services_;
  CallPtr call_;
  ClusterJoin enrolment_;
  int attempts_ = 0;
};

}  // namespace

void enrol(ClusterServices services, const CallPtr& call, ClusterJoin enrolment) {
  std::make_shared<Enroller>(services, call, std::move(enrolment))->survey();
}

}  // namespace redoubt::clusterd
