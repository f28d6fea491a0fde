#include "sentinel/nodes/node_watch.h"

namespace redoubt::sentinel {
namespace {

constexpr Millis kLongestPeriod{1000};
constexpr Millis kShortestLinkLife{2000};
constexpr Millis kLongestRedialPause{100};

control::NodeStatus without_figures(control::NodeStatus status) {
  status.ping = 0;
  status.position.offset = {};
  status.moves.clear();
  return without_map_version(std::move(status));
}

}  // namespace

NodeWatch::NodeWatch(Io& io, Pacing& pacing, std::shared_ptr<control::AdaptiveTimeout> mistakes, OnNews on_news)
    : io_(io),
      channel_(io, [this](const Arrival& arrival) { receive(arrival); }),
      pacing_(pacing),
      on_news_(std::move(on_news)),
      alarm_(io, [this] { beat(); }),
      mistakes_(std::move(mistakes)),
      heard_at_(io.now()) {}

void NodeWatch::follow(const Group& group, const Node& node) {
  const bool moved = node.address != node_.address;
  const bool restarted = node.run != node_.run;
  group_ = group.name;
  node_ = node;
  is_primary_ = node.id == group.primary.node;
  subject_ = is_primary_ ? group.primary : node.member();
  down_after_ = group.settings.down_after;
  is_adaptive_ = group.is_adaptive();
  doubt_.set_ceiling(down_after_);
  if (!is_primary_ || !is_adaptive_) doubt_.set_witness(std::nullopt, io_.now());
  // What this link has shown may be older than the record, and must not be taken for yet another restart.
  if (moved) resolved_.reset();
  if (moved || (restarted && !(open_ && in_recorded_run()))) {
    status_.reset();
    refused_ = false;
    heard_at_ = io_.now();
    first_dial_at_ = pacing_.next_first_dial(io_.now());
    dial_at(first_dial_at_);
  }
  if (suspicion_ && suspicion_->member != subject_) suspicion_.reset();
  alarm_.soon();
}

// Under adaptive detection the members watch each other closely, and the sentinels ask half as often.
Millis NodeWatch::period() const {
  return std::clamp(down_after_ / (is_primary_ ? 4 : 2) * (is_adaptive_ ? 2 : 1), Millis(1), kLongestPeriod);
}

Instant NodeWatch::silence_deadline() const {
  const Instant deadline =
      std::max(std::max(heard_at_, first_dial_at_) + down_after_, io_.awake_since() + down_after_ / 2);
  if (!is_adaptive_ || doubt_.has_witness()) return deadline;
  // A node that is asked half as often has as long to answer as under fixed detection.
  return std::max(deadline, ping_sent_at_.value_or(next_beat_) + down_after_ * (is_primary_ ? 3 : 2) / 4);
}

void NodeWatch::ask_within(Millis time) {
  next_beat_ = std::min(next_beat_, io_.now() + time);
  alarm_.no_later_than(next_beat_);
}

void NodeWatch::redial() {
  open_ = false;
  dialled_at_ = io_.now();
  if (!ping_sent_at_) ping_sent_at_ = io_.now();
  channel_.dial(kind(), node_.address);
}

void NodeWatch::dial_at(Instant turn) {
  may_dial_at_ = turn;
  if (turn <= io_.now()) return redial();
  open_ = false;
  channel_.close();
}

void NodeWatch::probe() {
  probe_ = pings_ + 1;
  if (open_) return ping();
  if (may_dial_at_ <= io_.now()) return;
  may_dial_at_ = io_.now();
  first_dial_at_ = std::min(first_dial_at_, may_dial_at_);
  alarm_.soon();
}

void NodeWatch::set_testimony(const std::optional<control::Silence>& missed, bool heard) {
  doubt_.set_witness(heard || !status_ || silent_ ? std::nullopt : missed, io_.now());
  if (const std::optional<Instant> due = doubt_.next_time()) alarm_.no_later_than(*due);
  if (!heard || !doubt_.withdraw()) return;
  silent_ = io_.now() >= heard_at_ + down_after_;
  judge(News::kStatus);
}

std::optional<Timeout> NodeWatch::timeout() const {
  if (!suspicion_ || known_dead()) return std::nullopt;
  if (doubt_.verdict()) return doubt_.verdict();
  return Timeout{down_after_, is_adaptive_
                                  ? "detection is adaptive, and down_after_ms, which is its ceiling, passed first"
                                  : "detection is fixed, so it is down_after_ms"};
}

void NodeWatch::ping() {
  if (!timed_since_) timed_since_ = io_.now();
  doubt_.on_ping(io_.now());
  if (!ping_sent_at_) ping_sent_at_ = io_.now();
  send_ping(++pings_);
}

void NodeWatch::beat() {
  const Instant now = io_.now();
  const Micros period = this->period();
  const Doubt::Step step = doubt_.on_time(now);
  if (step.suspects) silent_ = true;
  // A stock server accepts nobody during a long command, so its link is worth keeping for longer.
  const Millis life = kind() == Dial::Kind::kStock ? std::max(2 * down_after_, kShortestLinkLife) : kShortestLinkLife;
  if (!channel_.in_use()) {
    if (now >= may_dial_at_) redial();
  } else if (now - std::max(heard_at_, dialled_at_) > life && now - io_.awake_since() > period) {
    dial_at(pacing_.next_redial(now));
  } else if (open_ && (step.probes || (now >= next_beat_ && std::max(answered_, given_up_) == pings_))) {
    ping();
  }
  const Instant on_grid = next_beat(now - phase_, period) + phase_;
  next_beat_ = now < next_beat_ ? std::min(next_beat_, on_grid) : on_grid;
  const Instant deadline = silence_deadline();
  if (now >= deadline) silent_ = true;
  alarm_.at(now >= deadline ? next_beat_ : std::min(next_beat_, deadline));
  if (const std::optional<Instant> due = doubt_.next_time()) alarm_.no_later_than(*due);
  if (!channel_.in_use()) alarm_.no_later_than(may_dial_at_);
  judge(News::kFigures);
}

void NodeWatch::receive(const Arrival& arrival) {
  if (const auto* opened = std::get_if<Opened>(&arrival)) {
    open_ = was_ever_open_ = true;
    resolved_ = opened->remote;
    trouble_.clear();
    answered_ = pings_;
    timed_since_.reset();
    probe_ = std::max(probe_, pings_ + 1);
    on_open(opened->peer);
    ping();
  } else if (const auto* closed = std::get_if<net::Disconnect>(&arrival)) {
    open_ = false;
    trouble_ = closed->message;
    refused_ = refused_ || (was_ever_open_ && closed->cause == net::Disconnect::Cause::kRefused);
    // A dying process may still accept once or twice, so the first retries are immediate.
    const Millis pause((1U << std::min(failed_dials_++, 12U)) / 4);
    const Instant rested = io_.now() + std::min(pause, failed_dials_ > 32 ? period() : kLongestRedialPause);
    if (suspicion_ || refused_) may_dial_at_ = pacing_.next_redial(io_.now());
    alarm_.no_later_than(std::max(rested, may_dial_at_));
    judge(News::kStatus);
  } else {
    on_arrival(arrival);
  }
}

void NodeWatch::hear(control::NodeStatus status) {
  const bool same_run = status_ && status_->run == status.run;
  status.followed = status.followed || (same_run && status_->followed && kind() == Dial::Kind::kNode) || status.link_up;
  const bool changed = !status_ || without_figures(*status_) != without_figures(status);
  if (!same_run) answering_since_ = io_.now();
  if (status_ && status_->role != status.role) role_since_ = io_.now();
  if (status_ && status_->link_up != status.link_up) link_since_ = io_.now();
  status_ = std::move(status);
  note_answer(same_run, changed);
}

void NodeWatch::hear_again(const control::Pong& pong) {
  status_->ping = pong.ping;
  status_->position.offset = pong.offset;
  note_answer(true, false);
}

void NodeWatch::note_answer(bool same_run, bool changed) {
  const bool was_answered = answered();
  const bool was_silent = silent_;
  heard_at_ = io_.now();
  refused_ = silent_ = false;
  failed_dials_ = 0;
  answered_ = std::max(answered_, status_->ping);
  if (answered_ == pings_) ping_sent_at_.reset();
  const std::optional<Instant> asked = status_->ping != 0 ? std::exchange(timed_since_, std::nullopt) : std::nullopt;
  const bool is_timed = asked && *asked >= io_.awake_since();
  doubt_.on_heard(is_timed ? std::optional(io_.now() - *asked) : std::nullopt, same_run, answered_ < pings_, io_.now());
  if (const std::optional<Instant> due = doubt_.next_time()) alarm_.no_later_than(*due);
  judge(changed || was_silent || answered() != was_answered ? News::kStatus : News::kFigures);
}

void NodeWatch::judge(News news) {
  std::string reason;
  if (refused_) {
    reason = "its link closed and its port refuses connections";
  } else if (silent_) {
    const Millis timeout = doubt_.verdict() ? doubt_.verdict()->length : down_after_;
    reason = fmt::format("silent for {} ms{}{}", timeout.count(), trouble_.empty() ? "" : ": ", trouble_);
  } else if (status_ && status_->node != subject_.node) {
    reason = "another node answers at its address";
  } else if (subject_.run != node_.run || (status_ && !subject_.run.empty() && status_->run != subject_.run)) {
    reason = "it has restarted";
  }
  if (reason.empty() == suspicion_.has_value()) {
    news = News::kSuspicion;
    suspected_at_ = io_.now();
    suspicion_.reset();
    if (!reason.empty()) suspicion_ = Suspect{group_, subject_, std::move(reason), io_.wall()};
    if (suspicion_) suspicion_->timeout = timeout();
  }
  on_news_(*this, news);
}

}  // namespace redoubt::sentinel
