#include "proxy/clients/client.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/resp/errors.h"

namespace redoubt::proxy {
namespace {

constexpr std::size_t kWindowRequests = 1024;
constexpr std::size_t kClientWindowBytes = 1 << 20;
constexpr std::size_t kMostUnreadBytes = 1 << 20;  // A client with this much to read gets nothing more.
constexpr std::size_t kReadAheadBytes = 256 * 1024;
constexpr std::size_t kReadAheadWhileWaiting = 16 << 20;  // A hang-up shows only once all before it has been read.
constexpr std::size_t kIdleOutputCapacity = 2048;
constexpr int kLingerTicks = 2;
// A client that ends its input after a silence has given up, and may be asking again on another connection. One that
// ends it with its last request may still be listening, so it gets longer.
constexpr Millis kSilenceBeforeGivingUp{100};
constexpr Millis kPatienceIfHalfClosed{1000};

bool has_part_on(const Request& request, const Lane& lane) {
  return request.lane == &lane ||
         std::ranges::any_of(request.details_if_any().parts, [&](const auto& part) { return part->lane == &lane; });
}

}  // namespace

Client::Client(Context& context, std::uint64_t id, std::unique_ptr<net::Connection> connection)
    : context_(context), id_(id), connection_(std::move(connection)) {
  connection_->start({.on_data =
                          [this] {
                            quiet_ticks_ = output_ended_ ? quiet_ticks_ : 0;
                            progressed_at_ = context_.loop.now();
                            advance();
                          },
                      .on_writable = [this] { advance(); },
                      .on_close = [this](const net::Disconnect&) { end(); },
                      .on_input_end =
                          [this] {
                            input_ended_ = true;
                            ended_after_silence_ = context_.loop.now() - progressed_at_ >= kSilenceBeforeGivingUp;
                            advance();
                          }});
}

std::size_t Client::buffer_bytes() const {
  return connection_->input().size() + output_.size() + window_bytes_ + held_bytes_ +
         (transaction_ ? transaction_->queued.lead.size() : 0);
}

bool Client::is_waiting() const {
  return unready_since_ || std::ranges::any_of(lanes_, [](const auto& entry) {
           return entry.second.is_stalled() && !entry.second.is_idle() && entry.second.is_in_trouble();
         });
}

bool Client::has_given_up() const {
  if (!input_ended_ || lanes_paused_) return false;
  const Millis patience = ended_after_silence_ ? kSilenceBeforeGivingUp : kPatienceIfHalfClosed;
  return context_.loop.now() - progressed_at_ >= patience;
}

void Client::note_progress() {
  if (input_ended_) progressed_at_ = context_.loop.now();
}

void Client::advance() {
  if (is_closed_) return;
  // Nothing may begin later, or be popped, for a client that has gone.
  if (input_ended_ && (is_blocked() || has_given_up()) && is_waiting()) return abandon();
  bool is_stalled = false;
  do {
    for (auto& [serial, lane] : lanes_) place_again(lane);
    deliver();
    take_requests();
    if (is_unsettled_) place_subscriptions();
    const bool hangs_up = (input_ended_ || is_draining_) && is_blocked();
    is_stalled = false;
    for (auto& [serial, lane] : lanes_) {
      if (is_closed_) return;
      const bool is_unwanted = hangs_up ? has_part_on(*queue_.back(), lane) : has_given_up();
      lane.pump();
      if (is_unwanted) lane.hang_up();
      is_stalled |= lane.is_stalled();
    }
  } while (is_deliverable());
  if (is_closed_) return;
  if ((is_stalled || unready_since_) && !std::exchange(is_stalled_, true)) context_.on_stalled(*this);
  was_throttled_ |= output_.size() >= kMostUnreadBytes;
  flush();
  regulate();
}

bool Client::may_take() const {
  if (is_closed_ || is_finishing_ || is_alone_ || output_.size() >= kMostUnreadBytes) return false;
  if (awaits_empty_) return queue_.empty() && upkeep_.empty();
  return queue_.size() < kWindowRequests && window_bytes_ < kClientWindowBytes && held_bytes_ < kMostUnreadBytes;
}

void Client::take_requests() {
  ByteBuffer& input = connection_->input();
  if (input.empty()) return;
  if (!context_.groups.is_ready()) {
    if (!unready_since_ && !is_finishing_) unready_since_ = context_.loop.now();
    return;
  }
  unready_since_.reset();
  std::vector<std::string_view>& argv = context_.arguments;
  while (!input.empty() && may_take()) {
    argv.clear();
    parser_.release();
    const Result<std::size_t> size = parser_.parse(input.view(), argv, {context_.options.max_bulk_bytes, is_locked()});
    if (!size) {
      ++context_.stats.closed[static_cast<std::size_t>(CloseCause::kProtocolError)];
      mutes_this_ = false;
      answer_here([&](resp::Writer& reply) { reply.error(size.error().message); });
      is_finishing_ = true;
    }
    if (!size || *size == 0) break;
    if (!argv.empty()) {
      const bool is_inline = !input.view().starts_with('*');
      awaits_empty_ = is_inline ? !take(argv, resp::encode_request(argv)) : !take(argv, input.view().substr(0, *size));
      if (awaits_empty_) break;
    }
    input.consume(*size);
  }
  if (argv.capacity() > 4096) argv = std::vector<std::string_view>();
}

// With no word from any node, the proxy does not even know which commands there are.
void Client::refuse_unready() {
  const std::string refusal = fmt::format("MASTERDOWN The request has not run: no primary took it within {} ms ({})",
                                          context_.options.request_timeout.count(), context_.groups.trouble());
  unready_since_.reset();
  for (std::vector<std::string_view> argv; !is_finishing_ && output_.size() < kMostUnreadBytes; argv.clear()) {
    parser_.release();
    const Result<std::size_t> size = parser_.parse(connection_->input().view(), argv, {kReadAheadBytes / 2});
    if (size && *size == 0) break;
    if (size) connection_->input().consume(*size);
    if (size && argv.empty()) continue;
    resp::Writer(output_).error(refusal);
    ++context_.stats.timeouts;
    constexpr std::string_view kOthersDependOn[] = {"multi", "watch", "select", "auth", "hello"};
    is_finishing_ = !size || std::ranges::count(kOthersDependOn, to_lower(argv[0])) > 0;
  }
}

bool Client::is_deliverable() const {
  if (is_closed_ || queue_.empty() || !queue_.front()->is_answered) return false;
  return !queue_.front()->awaits_upkeep || (upkeep_.empty() && std::ranges::none_of(lanes_, [](const auto& entry) {
                                              return entry.second.is_setting_up();
                                            }));
}

void Client::deliver() {
  while (is_deliverable()) {
    Request& request = *queue_.front();
    output_.append(request.reply);
    output_.append(request.details_if_any().trailer);
    held_bytes_ -= request.reply.size() + request.details_if_any().trailer.size();
    window_bytes_ -= request.weight;
    context_.requests.give_back(std::move(queue_.front()));
    queue_.pop_front();
    note_progress();
  }
  is_alone_ &= !queue_.empty();
}

void Client::settle(Request& request, std::string_view reply) {
  request.is_answered = true;
  request.lane = nullptr;
  if (request.is_muted) return;
  if (&request == queue_.front().get() && !request.awaits_upkeep && !request.details_) {
    output_.append(reply);
    return deliver();
  }
  request.reply = reply;
  held_bytes_ += reply.size();
}

// An invalidation that overtook the reply to a read would leave the client's cache stale for good.
void Client::push(std::string_view bytes) {
  if (output_ended_) return;
  deliver();
  if (held_bytes_ == 0) return output_.append(bytes);
  queue_.back()->details().trailer += bytes;
  held_bytes_ += bytes.size();
}

void Client::flush() {
  if (output_.empty() || output_ended_) return;
  note_progress();
  output_.consume(connection_->try_write(output_.view()));
  if (output_.empty()) output_.clear(queue_.empty() ? kIdleOutputCapacity : ByteBuffer::kUsualCapacity);
}

void Client::regulate() {
  ByteBuffer& input = connection_->input();
  const bool is_throttled = output_.size() >= kMostUnreadBytes;
  // Flushing may have made room for requests that were not taken.
  if (std::exchange(was_throttled_, is_throttled) && !is_throttled) return advance();
  const bool holds_much = held_bytes_ >= kMostUnreadBytes && upkeep_.empty() && !queue_.front()->is_answered;
  if (is_throttled || holds_much || lanes_paused_) {
    lanes_paused_ = is_throttled || holds_much;
    for (auto& [serial, lane] : lanes_)
      lane.set_paused(is_throttled || (holds_much && !has_part_on(*queue_.front(), lane)));
  }

  const bool is_quiet = queue_.empty() && !awaits_empty_ && !unready_since_ && !is_throttled;
  is_finishing_ |= is_quiet && (input_ended_ || (is_draining_ && input.empty() && !transaction_ && !watch_));
  if (is_finishing_) {
    input.consume(input.size());
    if (!input_ended_) connection_->resume_reading();
    if (!queue_.empty() || !output_.empty() || connection_->queued() > 0) return;
    if (input_ended_) return end();
    // To close with input unread would reset the connection, and the last replies could be lost.
    if (std::exchange(output_ended_, true)) return;
    quiet_ticks_ = 0;
    return connection_->end_output();
  }
  if (input.size() + (transaction_ ? transaction_->queued.lead.size() : 0) > context_.options.query_buffer_bytes) {
    return close(CloseCause::kBufferLimit, "its waiting requests exceed client-query-buffer-limit");
  }
  // A client may read no reply until it has written all its requests, so one that is throttled is still read.
  // So is one that is blocked, or its hanging up would go unseen and an element would be popped for nobody.
  const bool must_read = is_admitted_ && (is_throttled || is_blocked() || may_take());
  const bool has_room =
      input.size() < kReadAheadBytes || (is_admitted_ && input.size() < kReadAheadWhileWaiting && is_waiting());
  if (!input_ended_) has_room || must_read ? connection_->resume_reading() : connection_->pause_reading();
}

void Client::wake() {
  if (is_closed_) return;
  for (auto& [serial, lane] : lanes_) {
    if (lane.link()->is_deleted && lane.has_session()) {
      return close(CloseCause::kUnknownOutcome, "the group that it wrote to has been deleted");
    }
    lane.wake();
    if (lane.link()->is_retired && lane.link()->replica()) lane.drop_channel("the replica is no longer offered");
  }
  is_unsettled_ |= !subscriptions_.empty() || state_.listens_to_every_group();
  advance();
}

void Client::poll(Instant now) {
  is_stalled_ = false;
  if (is_closed_) return;
  if (unready_since_ && now - *unready_since_ >= context_.options.request_timeout) refuse_unready();
  for (auto& [serial, lane] : lanes_) {
    if (lane.is_stalled() && !lane.is_idle() && has_given_up()) return abandon();
    lane.expire(now);
  }
  advance();
}

void Client::tick(Instant now) {
  if (is_closed_) return;
  const bool is_idle = queue_.empty() && subscriptions_.empty() && !state_.is_monitoring() && !unready_since_;
  quiet_ticks_ = is_idle || output_ended_ ? quiet_ticks_ + 1 : 0;
  if (output_ended_ && quiet_ticks_ > kLingerTicks) return end();
  const Seconds timeout = context_.options.idle_timeout;
  if (timeout > Seconds(0) && quiet_ticks_ > timeout.count()) return close(CloseCause::kIdle, "it has been idle");
  bool has_lost_lane = false;
  for (auto next = lanes_.begin(); next != lanes_.end();) {
    Lane& lane = next->second;
    lane.tick(now);
    if (!lane.link()->is_retired || !lane.is_idle()) {
      ++next;
      continue;
    }
    lane.end_session();
    lane.drop_channel("the group has left");
    if (listener_ == &lane) listener_ = nullptr;
    next = lanes_.erase(next);
    has_lost_lane = true;
  }
  if (has_lost_lane || input_ended_) advance();
}

void Client::drain() {
  is_draining_ = true;
  advance();
}

void Client::finish() {
  is_finishing_ = true;
  advance();
}

void Client::on_farewell(std::string_view words) {
  deliver();
  output_.append(words);
  close(CloseCause::kByNode, words.substr(0, words.find('\r')));
}

void Client::close(CloseCause cause, std::string_view why) {
  if (is_closed_) return;
  if (cause != CloseCause::kByNode || !(input_ended_ || is_draining_ || is_finishing_)) {
    ++context_.stats.closed[static_cast<std::size_t>(cause)];
    if (cause != CloseCause::kIdle) log::warn("closing client {}: {}", to_string(connection_->remote()), why);
  }
  deliver();
  flush();
  end();
}

void Client::abandon() {
  close(CloseCause::kGaveUp, "it has hung up, so its requests that no primary has taken are dropped");
}

void Client::end() {
  if (!std::exchange(is_closed_, true)) context_.on_closed(*this);
}

}  // namespace redoubt::proxy
