#include "proxy/clients/lane.h"

#include <algorithm>

#include "common/base/text.h"
#include "proxy/commands/timeouts.h"

namespace redoubt::proxy {
namespace {

using tunnel::FrameKind;

constexpr Millis kLongestRetryPause{100};
constexpr int kMostSetupErrors = 10;  // A user that was just made may not have reached this group yet.
constexpr std::size_t kWorthAcknowledging = 256;
constexpr std::size_t kWorthNoCopy = 16 * 1024;
// An idle session is given up well before the nodes would forget it, so that its client need not be closed for that.
constexpr Seconds kIdleSessionLifetime{300};

std::string_view text_of_error(std::string_view reply) { return reply.substr(1, reply.find('\r') - 1); }

}  // namespace

Lane::Lane(Context& context, Owner& owner, std::shared_ptr<GroupLink> link)
    : context_(context), owner_(owner), link_(std::move(link)) {}

Lane::~Lane() = default;

void Lane::add(Request& request) {
  request.lane = this;
  waiting_.push_back(request);
}

void Lane::pump() {
  if ((!waiting_.empty() || stays_open) && make_ready()) {
    while (!waiting_.empty() && waiting_.front().is_guarded && !is_watching) {
      Request& request = waiting_.front();
      waiting_.pop_front();
      owner_.on_conflict(*this, request);
    }
    const std::size_t numbered = count_to_number();
    if (numbered > 0 && !session_ && waiting_.front().writes && sent_.empty()) {
      opening_id_ = context_.entropy.hex(tunnel::kSessionIdDigits);
      return send_step(Step::kOpen, resp::encode_request({"REDOUBT", "SESSION", "OPEN", opening_id_}));
    }
    if (!session_) {
      send_waiting(0);
    } else if (numbered == 0 || unnumbered_ == 0) {
      send_waiting(numbered);
    }
  }
}

void Lane::hang_up() {
  if (!sent_.empty() && !std::exchange(has_hung_up_, true)) channel_->end_output();
}

bool Lane::make_ready() {
  if (failures_ > 0 && context_.loop.now() < retry_at_) return false;
  if (!channel_ && !link_->is_up()) return false;
  if (!channel_) open_channel();
  if (steps_ > 0 || has_hung_up_) return false;
  if (!session_ || !session_->detached_at || waiting_.empty()) return true;
  if (in_doubt_ == 0) session_->answered = session_->next - 1;
  send_step(Step::kResume,
            resp::encode_request({"REDOUBT", "SESSION", "RESUME", session_->id, std::to_string(++session_->link),
                                  std::to_string(session_->last_write), std::to_string(session_->answered)}));
  return false;
}

void Lane::open_channel() {
  channel_ = link_->open(owner_.details());
  channel_->start({.on_data = [this] { read(); },
                   .on_close =
                       [this](const net::Disconnect& end) {
                         if (end.cause == net::Disconnect::Cause::kClosed) {
                           const bool has_answered_all = has_hung_up_ && sent_.empty();
                           if (!has_answered_all) return owner_.close(CloseCause::kByNode, "the node has closed it");
                           session_.reset();
                         }
                         drop_channel(end.message);
                         owner_.advance();
                       }});
  has_hung_up_ = assumes_one_group_ = false;
  send_order(tunnel::Begin{.from_replica = link_->replica().has_value()});
  for (const std::string& request : owner_.setup()) send_step(Step::kSetup, request);
}

void Lane::send_step(Step step, std::string_view request) {
  if (steps_ == 0 && std::exchange(assumes_one_group_, false)) {
    send_order(tunnel::Begin{.from_replica = link_->replica().has_value()});
  }
  step_ = step;
  ++steps_;
  channel_->write(request);
}

void Lane::send_order(const tunnel::Order& order) {
  ByteBuffer bytes;
  write_order(bytes, order);
  channel_->write(bytes.view());
}

// Up to the last write that can go with the first request.
std::size_t Lane::count_to_number() const {
  std::size_t count = 0;
  for (std::size_t seen = 0; const Request& request : waiting_) {
    if (request.assumes_one_group != waiting_.front().assumes_one_group) break;
    ++seen;
    if (request.writes) count = seen;
  }
  return count;
}

void Lane::send_waiting(std::size_t numbered) {
  if (waiting_.empty()) return;
  ByteBuffer& out = context_.outgoing;
  if (waiting_.front().assumes_one_group != assumes_one_group_) {
    if (!sent_.empty()) return;  // A new beginning would end a refusal of which the proxy has not heard.
    assumes_one_group_ = !assumes_one_group_;
    write_order(out, tunnel::Begin{assumes_one_group_, link_->replica().has_value()});
  }
  if (numbered > 0) {
    if (numbered_ == 0) session_->answered = session_->next - 1;
    write_order(out, tunnel::Number{session_->next, numbered, session_->answered});
    session_->next += numbered;
    session_->sent_in = link_->epoch();
    session_->unacknowledged_bytes = 0;
    numbered_ += numbered;
  }
  for (const Request* last_whole = nullptr; !waiting_.empty();) {
    Request& request = waiting_.front();
    if (request.assumes_one_group != assumes_one_group_ || (request.writes && numbered == 0)) break;
    const Request* whole = request.details_if_any().whole;
    if (std::exchange(last_whole, whole) != whole && whole != nullptr) write_outline(*whole);
    numbered > 0 ? --numbered : ++unnumbered_;
    waiting_.pop_front();
    sent_.push_back(request);
    write_request(request);
  }
  channel_->write(out.view());
  out.clear();
}

// Before its parts at the front of `waiting_`, so that none runs if the user lacks the right to one on another group.
void Lane::write_outline(const Request& whole) {
  if (whole.details_if_any().outline.empty()) return;
  const auto other =
      std::ranges::find_if(waiting_, [&](const Request& each) { return each.details_if_any().whole != &whole; });
  write_order(context_.outgoing, tunnel::Whole{static_cast<std::uint64_t>(std::distance(waiting_.begin(), other))});
  context_.outgoing.append(whole.details_if_any().outline);
}

void Lane::write_request(Request& request) {
  ByteBuffer& out = context_.outgoing;
  const auto put = [&](std::string_view bytes) {
    if (bytes.size() < kWorthNoCopy) return out.append(bytes);
    channel_->write(out.view());
    channel_->write(bytes);
    out.clear();
  };
  if (!request.details_) return put(request.wire);
  const Request::Details& details = *request.details_;
  if (!details.scope.empty()) write_order(out, tunnel::Scope{details.scope});
  if (details.lead_count > 0) write_order(out, tunnel::Lead{details.lead_count});
  put(details.lead);
  if (!request.blocks) return put(request.wire);
  blocked_at_ = context_.loop.now();
  const auto spent = std::chrono::floor<Millis>(blocked_at_ - details.began);
  put(spent < Millis(2) ? request.wire : with_time_left(*request.command, arguments_of(request.wire), spent));
}

void Lane::read() {
  while (channel_ && !owner_.is_closed()) {
    const std::optional<tunnel::Frame> frame = tunnel::take_frame(channel_->input());
    if (!frame) break;
    if (!take(*frame)) return owner_.close(CloseCause::kUnknownOutcome, "the node's answer is not understood");
  }
  owner_.advance();
}

bool Lane::take(const tunnel::Frame& frame) {
  const bool expects = steps_ > 0 || !sent_.empty();
  switch (frame.kind) {
    case FrameKind::kReply:
    case FrameKind::kRecorded:
      if (!expects || frame.bytes.empty()) return false;
      steps_ > 0 ? take_step(frame.bytes) : take_reply(frame);
      return true;
    case FrameKind::kRefused:
    case FrameKind::kFull:
      if (expects) take_refusal(frame);
      return expects;
    case FrameKind::kPush:
    case FrameKind::kNotification:
      owner_.on_push(*this, frame.bytes, frame.kind == FrameKind::kNotification);
      return true;
    case FrameKind::kResolved:
      if (!sent_.empty() && sent_.front().blocks && frame.bytes.starts_with('*')) sent_.front().wire = frame.bytes;
      return true;
    case FrameKind::kFarewell:
      owner_.on_farewell(frame.bytes);
      return true;
  }
  return false;
}

void Lane::take_reply(const tunnel::Frame& frame) {
  failures_ = 0;
  if (numbered_ > 0) {
    --numbered_;
    ++session_->answered;
    session_->unacknowledged_bytes += frame.bytes.size();
    if (frame.kind == FrameKind::kRecorded) session_->last_write = session_->answered;
  } else {
    --unnumbered_;
  }
  answer_first(sent_, frame.bytes);
}

void Lane::answer_first(Requests& requests, std::string_view reply) {
  Request& request = requests.front();
  requests.pop_front();
  owner_.on_answer(*this, request, reply);
}

void Lane::take_step(std::string_view reply) {
  --steps_;
  const bool failed = reply.starts_with('-');
  const bool is_passing = reply.starts_with("-BUSY");
  if (step_ == Step::kSetup) {
    if (!failed) {
      if (steps_ > 0) return;
      setup_errors_ = 0;
      return owner_.on_channel_ready(*this);
    }
    if (is_passing || link_->replica() || ++setup_errors_ < kMostSetupErrors) return drop_channel(text_of_error(reply));
    return owner_.close(CloseCause::kStateRefused, text_of_error(reply));
  }
  // A write that finds a long script gets the node's error, or it would hold up a SCRIPT KILL behind it.
  if (step_ == Step::kOpen ? reply.starts_with("-TRYAGAIN") : is_passing) return back_off(text_of_error(reply));
  if (step_ == Step::kResume) {
    return failed ? owner_.close(CloseCause::kUnknownOutcome, text_of_error(reply)) : take_stored_replies(reply);
  }
  if (!failed) {
    session_ = Session{.id = std::move(opening_id_)};
  } else if (!waiting_.empty() && waiting_.front().writes) {
    answer_first(waiting_, reply);
  }
}

void Lane::take_stored_replies(std::string_view reply) {
  const Result<std::optional<resp::Value>> stored = resp::take_value(reply);
  if (!stored || !*stored || (*stored)->items.size() > in_doubt_) {
    return owner_.close(CloseCause::kUnknownOutcome, "the group has a request on record that was not sent");
  }
  const std::vector<resp::Value>& replies = (*stored)->items;
  if (replies.size() < in_doubt_ && link_->last_loss() > session_->sent_in) {
    return owner_.close(CloseCause::kUnknownOutcome, "a write is in doubt, and its group may have lost data since");
  }
  ++context_.stats.resumes;
  context_.stats.stored_replies += replies.size();
  context_.stats.resent += std::exchange(in_doubt_, 0) - replies.size();
  session_->detached_at.reset();
  session_->answered += replies.size();
  if (!replies.empty()) session_->last_write = session_->answered;
  for (const resp::Value& each : replies) {
    session_->unacknowledged_bytes += each.text.size();
    answer_first(waiting_, each.text);
  }
}

void Lane::take_refusal(const tunnel::Frame& frame) {
  if (steps_ > 0 && step_ == Step::kSetup) return drop_channel(frame.bytes);
  steps_ = 0;
  send_order(tunnel::Begin{assumes_one_group_, link_->replica().has_value()});  // Until then it follows no order.
  if (!sent_.empty()) {
    Request& refused = sent_.front();
    if (refused.blocks && context_.loop.now() - blocked_at_ > Seconds(1)) refused.deadline.reset();
    if (refused.is_guarded) unwatch();
  }
  context_.stats.resent += numbered_;
  recall_sent();
  if (frame.kind == FrameKind::kRefused) back_off(frame.bytes);
}

void Lane::recall_sent() {
  context_.stats.resent += unnumbered_;
  waiting_.splice(waiting_.begin(), sent_);
  numbered_ = unnumbered_ = 0;
}

void Lane::back_off(std::string_view cause) {
  cause_ = escape_controls(cause);
  retry_at_ = context_.loop.now() + std::min<Micros>(Micros(500) * ((1 << failures_) - 1), kLongestRetryPause);
  failures_ = std::min(failures_ + 1, 10);
  is_unplaced_ = true;
}

void Lane::drop_channel(std::string_view cause) {
  if (!channel_) return;
  back_off(cause);
  channel_->mark_interrupted();
  channel_.reset();
  for (Request& request : sent_) request.deadline.reset();
  in_doubt_ += numbered_;
  recall_sent();
  steps_ = 0;
  if (session_ && !session_->detached_at) session_->detached_at = context_.loop.now();
  owner_.on_channel_lost(*this);
  subscriptions = {};
  is_watching = false;
}

Lane::Requests Lane::take_unplaced() {
  if (!is_unplaced_ || !sent_.empty() || in_doubt_ > 0) return {};
  is_unplaced_ = false;
  return std::move(waiting_);
}

void Lane::wake() {
  is_unplaced_ = true;
  retry_at_ = {};
}

void Lane::expire(Instant now) {
  if (!sent_.empty()) return;
  const Millis timeout = context_.options.request_timeout;
  const auto explain = [&] {
    const std::string& cause = !link_->is_up() ? link_->trouble() : steps_ > 0 && failures_ == 0 ? "" : cause_;
    return fmt::format("no primary of group {} took it within {} ms ({})", link_->route().name, timeout.count(),
                       cause.empty() ? "the primary does not answer" : cause);
  };
  std::size_t place = 0;
  for (auto next = waiting_.begin(); next != waiting_.end() && !owner_.is_closed(); ++place) {
    Request& request = *next++;
    if (!request.deadline) request.deadline = now + timeout;
    if (now < *request.deadline) continue;
    if (place < in_doubt_) return owner_.close(CloseCause::kUnknownOutcome, "a write is in doubt, and " + explain());
    waiting_.erase(waiting_.iterator_to(request));
    request.timed_out = true;
    context_.stats.timeouts += request.is_upkeep ? 0 : 1;
    ByteBuffer reply;
    resp::Writer(reply).error("MASTERDOWN The request has not run: " + explain());
    owner_.on_answer(*this, request, reply.view());
  }
}

void Lane::tick(Instant now) {
  if (!session_ || !is_idle() || steps_ > 0) return;
  if (session_->detached_at) {
    if (now - *session_->detached_at > kIdleSessionLifetime) session_.reset();
  } else if (std::exchange(session_->unacknowledged_bytes, 0) >= kWorthAcknowledging) {
    send_order(tunnel::Number{session_->next, 0, session_->next - 1});
  }
}

void Lane::set_up(std::string_view request) {
  // A step of the session, for a request that has since timed out, would be taken for one of these.
  if (steps_ > 0 && step_ != Step::kSetup) drop_channel("the client's state has changed");
  if (channel_) send_step(Step::kSetup, request);
}

void Lane::unwatch() {
  if (std::exchange(is_watching, false)) send_order(tunnel::Unwatch{});
}

void Lane::end_session() {
  if (steps_ > 0 && step_ != Step::kSetup) drop_channel("the client's user has changed");
  if (session_ && !session_->detached_at) send_order(tunnel::EndSession{});
  session_.reset();
}

void Lane::set_paused(bool paused) {
  if (channel_) paused ? channel_->pause_reading() : channel_->resume_reading();
}

}  // namespace redoubt::proxy
