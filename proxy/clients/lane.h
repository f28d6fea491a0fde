// One client's way to one group: its channel, its session there, and its requests that are on their way.
// - Requests go out in order. Those up to a write are numbered; a write waits behind any that were sent without.
// - When the channel breaks, the numbered requests in flight are in doubt. They stay here, and nothing is sent, until a
//   resume has given the replies of those that ran. All other waiting requests have surely not changed anything.
#pragma once

#include <boost/intrusive/list.hpp>
#include <memory>
#include <optional>

#include "common/tunnel/frames.h"
#include "common/tunnel/orders.h"
#include "proxy/clients/context.h"
#include "proxy/clients/subscriptions.h"

namespace redoubt::proxy {

class Lane {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;

    virtual tunnel::ChannelDetails details() const = 0;
    virtual std::vector<std::string> setup() const = 0;
    virtual bool is_closed() const = 0;

    // None of these may destroy the lane.
    virtual void on_answer(Lane& lane, Request& request, std::string_view reply) = 0;
    virtual void on_conflict(Lane& lane, Request& request) = 0;  // A guarded EXEC has lost its WATCH.
    virtual void on_push(Lane& lane, std::string_view push, bool is_notification) = 0;
    virtual void on_channel_ready(Lane& lane) = 0;
    virtual void on_channel_lost(Lane& lane) = 0;
    virtual void on_farewell(std::string_view words) = 0;
    virtual void close(CloseCause cause, std::string_view why) = 0;
    virtual void advance() = 0;  // After any of them.
  };
  using Requests = boost::intrusive::list<Request, boost::intrusive::constant_time_size<false>>;

  Lane(Context& context, Owner& owner, std::shared_ptr<GroupLink> link);
  ~Lane();

  const std::shared_ptr<GroupLink>& link() const { return link_; }
  bool is_open() const { return channel_ != nullptr; }
  bool is_idle() const { return waiting_.empty() && sent_.empty(); }
  bool is_setting_up() const { return steps_ > 0; }
  bool has_session() const { return session_.has_value(); }
  bool is_stalled() const { return sent_.empty() && (!waiting_.empty() || (stays_open && !is_open())); }
  bool is_in_trouble() const { return failures_ > 0 || !link_->is_up(); }

  void add(Request& request);
  void pump();  // Sends what may go now.
  // After a refusal, a break or wake(): the waiting requests, once they may go elsewhere.
  Requests take_unplaced();
  void wake();               // The routes or the links have changed.
  void expire(Instant now);  // For as long as it is stalled.
  void tick(Instant now);    // About once a second.

  // Only while nothing is in flight.
  void set_up(std::string_view request);
  void unwatch();
  void end_session();

  // If anything is in flight. The node drops a request that is blocked or held back, and closes the channel.
  void hang_up();
  void drop_channel(std::string_view cause);
  void set_paused(bool paused);

  // What the node holds for the client. They end with the channel.
  Subscriptions subscriptions;
  bool is_watching = false;
  bool stays_open = false;  // Even with nothing to ask.

 private:
  enum class Step : std::uint8_t { kSetup, kOpen, kResume };
  struct Session {
    std::string id;
    std::uint64_t link = 1;
    std::uint64_t next = 1;        // No number is used twice.
    std::uint64_t answered = 0;    // Those in flight or in doubt follow this one.
    std::uint64_t last_write = 0;  // The last that is known to be on record.
    std::uint64_t sent_in = 0;     // The epoch of the primary that got the last numbered request.
    std::size_t unacknowledged_bytes = 0;
    std::optional<Instant> detached_at;
  };

  bool make_ready();
  void open_channel();
  void send_step(Step step, std::string_view request);
  void send_order(const tunnel::Order& order);
  std::size_t count_to_number() const;
  void send_waiting(std::size_t numbered);
  void write_outline(const Request& whole);
  void write_request(Request& request);

  void read();
  bool take(const tunnel::Frame& frame);
  void take_reply(const tunnel::Frame& frame);
  void take_step(std::string_view reply);
  void take_stored_replies(std::string_view reply);
  void take_refusal(const tunnel::Frame& frame);
  void answer_first(Requests& requests, std::string_view reply);
  void recall_sent();
  void back_off(std::string_view cause);

  Context& context_;
  Owner& owner_;
  const std::shared_ptr<GroupLink> link_;
  std::unique_ptr<tunnel::Channel> channel_;
  Requests waiting_;
  Requests sent_;
  std::optional<Session> session_;
  std::string opening_id_;
  std::size_t numbered_ = 0;  // At the front of `sent_`.
  std::size_t unnumbered_ = 0;
  std::size_t in_doubt_ = 0;  // At the front of `waiting_`.
  std::size_t steps_ = 0;     // In flight, and all of one kind.
  Step step_ = Step::kSetup;
  std::string cause_;  // Of the last failure.
  Instant retry_at_;
  Instant blocked_at_;
  int failures_ = 0;
  int setup_errors_ = 0;
  bool assumes_one_group_ = false;
  bool is_unplaced_ = false;
  bool has_hung_up_ = false;
};

}  // namespace redoubt::proxy
