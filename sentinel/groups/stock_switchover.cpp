#include "sentinel/groups/stock_switchover.h"

#include "sentinel/groups/group_watch.h"

namespace redoubt::sentinel {
namespace {

constexpr Millis kPoll{2};
// The pause ends by an order. Its own time limit only keeps a server from staying paused if every sentinel dies.
constexpr Seconds kPauseMargin{60};
constexpr const char* kCannotStopWrites =
    "its primary refuses CLIENT PAUSE, and its servers take writes even as replicas";

}  // namespace

StockSwitchover::StockSwitchover(GroupWatch& owner)
    : owner_(owner),
      io_(owner.services().io),
      intent_(*owner.group().switchover),
      primary_(static_cast<StockWatch&>(owner.watch_of(owner.group().primary.node))),
      target_(static_cast<StockWatch&>(owner.watch_of(intent_.target.node))),
      alarm_(io_, [this] { advance(); }),
      began_(io_.now()) {}

std::shared_ptr<StockSwitchover> StockSwitchover::start(GroupWatch& owner) {
  auto switchover = std::make_shared<StockSwitchover>(owner);
  switchover->primary_.probe();
  switchover->target_.probe();
  switchover->alarm_.soon();
  return switchover;
}

template <typename Handler>
auto StockSwitchover::while_alive(Handler handler) {
  return [alive = weak_from_this(), handler](const auto& answer) {
    if (!alive.expired()) handler(answer);
  };
}

bool StockSwitchover::is_overdue() const { return io_.since(began_) > intent_.timeout; }

void StockSwitchover::advance() {
  if (!failure_.empty()) return owner_.review_soon();
  if (is_overdue()) return;
  alarm_.after(kPoll);
  // In an idle group, the offset of a target that has since frozen looks right.
  if (!primary_.answered() || !target_.answered()) return;
  if (stage_ == Stage::kCheckingServers) {
    failure_ = target_.refusal().empty() ? primary_.refusal() : target_.refusal();
    if (failure_.empty()) stop_writes();
  } else if (stage_ == Stage::kCatchingUp) {
    const bool level = target_.info().history == last_.history && target_.info().offset >= last_.offset;
    level ? promote() : target_.refresh();
  }
}

void StockSwitchover::stop_writes() {
  stage_ = Stage::kStoppingWrites;
  const auto parked = while_alive([this](const std::string& refusal) {
    failure_ = refusal;
    if (refusal.empty()) read_last_offset();
  });
  const Millis limit = intent_.timeout + kPauseMargin;
  primary_.command({"CLIENT", "PAUSE", std::to_string(limit.count()), "WRITE"},
                   while_alive([this, parked](const resp::Value& reply) {
                     if (!reply.is_error()) return read_last_offset();
                     // A primary does not show its replica-read-only, but most likely has the target's.
                     if (!target_.info().read_only) {
                       failure_ = kCannotStopWrites;
                       return;
                     }
                     primary_.set_source(net::Address{primary_.node().address.host, 0}, parked);
                   }));
}

void StockSwitchover::read_last_offset() {
  primary_.command({"INFO", "replication"}, while_alive([this](const resp::Value& reply) {
                     if (reply.is_error()) return;
                     last_ = parse_info(reply.text);
                     if (last_.is_parked() && !last_.read_only) failure_ = kCannotStopWrites;
                     stage_ = Stage::kCatchingUp;
                   }));
}

void StockSwitchover::promote() {
  stage_ = Stage::kPromoting;
  target_.set_source(std::nullopt, while_alive([this](const std::string& refusal) { failure_ = refusal; }));
  target_.close_clients();
  target_.probe();
}

std::optional<Change> StockSwitchover::outcome() const {
  const std::string& group = owner_.group().name;
  if (!failure_.empty()) return AbortSwitchover{group, intent_.id, failure_};
  const bool promoted = stage_ == Stage::kPromoting && target_.answered() && target_.info().is_primary;
  if (!promoted || is_overdue()) return std::nullopt;
  return CompleteSwitchover{group, intent_.id};
}

}  // namespace redoubt::sentinel
