// The cut-over: a group leaves its outside source, and takes writes.
#include <memory>

#include "clusterd/api/changes.h"
#include "clusterd/routes/cutover_check.h"
#include "clusterd/routes/eviction_guards.h"
#include "clusterd/routes/routes.h"
#include "clusterd/routes/views.h"

namespace redoubt::clusterd {

namespace {

constexpr Millis kCutoverPoll{50};
constexpr Seconds kTimeToTakeWrites{10};

Result<StreamInfo> stream_info(const Result<resp::Value>& reply) {
  if (!reply) return reply.error();
  return parse_stream_info(reply->text);
}

// One call. Whatever it is waiting for keeps it alive.
class Cutover : public std::enable_shared_from_this<Cutover> {
 public:
  Cutover(const Context& context, CallPtr call, const topology::Group& group)
      : context_(context), call_(std::move(call)), name_(group.name), created_(group.created), source_(*group.source) {}

  void read() {
    // Stock sentinels listen for each other on every server that they watch.
    context_.links.send_to_source(
        source_, {"PUBSUB", "NUMSUB", "__sentinel__:hello"}, [self = shared_from_this()](const auto& reply) {
          self->last_.source_has_sentinels = reply && reply->items.size() == 2 && reply->items[1].integer > 0;
        });
    context_.links.send_to_source(source_, {"INFO"}, [self = shared_from_this()](const auto& reply) {
      self->last_.at = self->context_.loop.now();
      self->last_.source = stream_info(reply);
      self->call_->settle(self->read_primary());
    });
  }

  void await_writes() {
    serving_deadline_ = context_.loop.now() + kTimeToTakeWrites;
    check_serving();
  }

 private:
  Result<const topology::Group*, Problem> group() const {
    const topology::Group* group = TRY(context_.group(name_));
    if (group->source == source_ && group->created == created_) return group;
    return conflict(fmt::format("Group {} no longer has that outside source.", name_));
  }

  void later(void (Cutover::*step)()) {
    context_.fleet.await([] { return false; }, kCutoverPoll,
                         [self = shared_from_this(), step](bool) { (*self.*step)(); });
  }

  Outcome read_primary() {
    const topology::Group& asked = *TRY(group());
    context_.links.send(asked.primary_node().address, {"INFO"},
                        [self = shared_from_this(), epoch = asked.epoch](const auto& reply) {
                          self->last_.primary = stream_info(reply);
                          self->call_->settle(self->decide(epoch));
                        });
    return {};
  }

  Outcome decide(topology::Epoch epoch) {
    const topology::Group& now = *TRY(group());
    const bool same_stream =
        first_.primary && last_.primary && first_.primary->link_up && first_.primary->history == last_.primary->history;
    if (!same_stream) first_ = last_;
    std::optional<CutoverObstacle> obstacle = find_cutover_obstacle(context_.state(), now, first_, last_);
    if (now.epoch != epoch) obstacle = {"its primary has just changed", kTimeToCatchUp};
    if (obstacle) return retry(*obstacle);
    TRY(check_if_match(context_.fleet, *call_));
    if (call_->dry_run()) {
      call_->reply_effects(
          {fmt::format("Group {} stops copying its source, and takes writes.", name_),
           "It holds all that the source has. Writes that reach the source afterwards are not copied."});
      return {};
    }
    const auto self = shared_from_this();
    loop_.propose({.change = topology::SetSource{name_},
                   .checked = context_.fleet.topology().version,
                   .reads = std::vector{name_},
                   .check_again = [self] { self->read(); },
                   .then = [self] { self->confirm_source_is_unchanged(); }});
    return {};
  }

  Outcome retry(const CutoverObstacle& obstacle) {
    // The wait for the copy takes nothing from the checks that follow it.
    const Instant since = last_.primary && last_.primary->link_up ? first_.at : began_;
    if (context_.loop.now() - since >= obstacle.patience) {
      return conflict(fmt::format("Group {} is not ready for the cut-over: {}.", name_, obstacle.reason));
    }
    later(&Cutover::read);
    return {};
  }

  // Nothing but the operator's pause holds the source's writes, and a success invites them to overwrite the source.
  void confirm_source_is_unchanged() {
    context_.links.send_to_source(source_, {"INFO"}, [self = shared_from_this()](const auto& reply) {
      const Result<StreamInfo> source = stream_info(reply);
      const Result<StreamInfo>& before = self->last_.source;
      if (!source || !before || !source->was_written_since(*before)) return self->await_writes();
      self->call_->fail(
          node_failure(fmt::format("Group {} was cut over, but its source took writes at that moment, which the group "
                                   "may lack. Keep the source's data.",
                                   self->name_)));
    });
  }

  void check_serving() {
    const Result<const topology::Group*, Problem> asked = context_.group(name_);
    if (!asked) return call_->fail(asked.error());
    context_.links.send((*asked)->primary_node().address, {"INFO", "replication"},
                        [self = shared_from_this()](const auto& reply) {
                          self->call_->settle(self->answer_if_serving(stream_info(reply)));
                        });
  }

  Outcome answer_if_serving(const Result<StreamInfo>& primary) {
    const topology::Group& now = *TRY(context_.group(name_));
    const bool has_holders = !now.is_sync() || report_group(context_.state(), now).in_sync_count() >= now.min_in_sync();
    if (primary && primary->is_primary && has_holders) {
      reply_group(context_, *call_, name_);
    } else if (context_.loop.now() < serving_deadline_) {
      later(&Cutover::check_serving);
    } else {
      return Problem{504, fmt::format("Group {} was cut over, but takes no writes yet: {}.", name_,
                                      has_holders ? "its primary does not serve" : "too few of its nodes are in sync")};
    }
    return {};
  }

  const Context& context_;
  CallPtr call_;
  ProposalLoop loop_{context_.fleet, call_};
  std::string name_;
  topology::Version created_;
  topology::OutsideSource source_;
  Instant began_ = context_.loop.now();
  CutoverReading first_;
  CutoverReading last_;
  Instant serving_deadline_;
};

Outcome cut_over(const Context& context, const CallPtr& call) {
  const topology::Group& group = *TRY(context.group(call->parameter("name")));
  const topology::SetSource change{group.name};
  TRY(preview_change(context.fleet, change));
  const auto cutover = std::make_shared<Cutover>(context, call, group);
  if (!call->boolean("force").value_or(false)) {
    cutover->read();
    return {};
  }
  return context.change(call, change,
                        {fmt::format("Group {} stops copying its source, and takes writes.", group.name),
                         "Nothing is checked: whatever it has not copied stays on the source alone."},
                        [cutover] { cutover->await_writes(); });
}

}  // namespace

void add_cutover_routes(RouteTable& routes, const Context& context) {
  using namespace schema;
  routes.add(
      {.method = "POST",
       .path = "/groups/{name}/cutover",
       .id = "cutOver",
       .summary = "Leave the outside source once the group holds all of it, and answer once it takes writes.",
       .role = Role::kOperator,
       .body = object({optional("force", boolean(), "Cut over though the group is not ready, and may lack data.")}),
       .reply = group_schema(),
       .dry_run = effects(),
       .tag = tag_by_group(context),
       .handler = guard_cutover(context, cut_over)});
}

}  // namespace redoubt::clusterd
