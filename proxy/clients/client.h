// An application's connection.
// - Its requests are answered in order. Up to a window of them are under way at once, on one lane for each group.
// - One that changes the connection's state, or blocks, is under way alone. So whatever is sent again is sent with the
//   user, database and protocol that it had.
// - All that are under way for a slot are on one lane: after the map has changed, new ones wait for the others.
// client.cpp moves the bytes, client_commands.cpp takes each command, and client_routing.cpp chooses the lanes.
#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>

#include "common/base/function_ref.h"
#include "common/resp/request_parser.h"
#include "proxy/clients/connection_state.h"
#include "proxy/clients/lane.h"

namespace redoubt::proxy {

class Client final : public Lane::Owner {
 public:
  Client(Context& context, std::uint64_t id, std::unique_ptr<net::Connection> connection);

  std::uint64_t id() const { return id_; }
  std::size_t buffer_bytes() const;
  bool is_waiting() const;  // For a primary.

  void wake();  // The routes or the links have changed.
  void poll(Instant now);
  void tick(Instant now);
  void drain();   // It ends at its next quiet moment.
  void finish();  // It takes no more requests, and ends once it has sent their replies.

  bool is_closed() const override { return is_closed_; }
  void close(CloseCause cause, std::string_view why) override;

 private:
  enum class Replies : std::uint8_t { kOn, kOff, kSkipNext };
  struct Transaction {
    Request::Details queued;
    std::size_t count = 0;
    std::optional<Slot> slot;
    std::vector<std::string> scripts;
    bool crosses_slots = false;
    bool writes = false;
    bool failed = false;
  };
  struct Watch {
    std::optional<Slot> slot;
    bool crosses_slots = false;
    bool is_held = false;
    bool is_broken = false;
  };

  // client.cpp
  tunnel::ChannelDetails details() const override { return {id_, connection_->remote()}; }
  std::vector<std::string> setup() const override { return state_.setup(); }
  void advance() override;
  void on_farewell(std::string_view words) override;
  bool is_blocked() const { return !queue_.empty() && queue_.back()->blocks; }
  bool has_given_up() const;
  void note_progress();
  bool may_take() const;
  void take_requests();
  void refuse_unready();
  bool is_deliverable() const;
  void deliver();
  void settle(Request& request, std::string_view reply);
  void push(std::string_view bytes);
  void flush();
  void regulate();
  void abandon();
  void end();

  // client_commands.cpp
  bool take(Argv argv, std::string_view wire);
  bool must_wait(const Command& command, Argv argv, std::optional<Slot> slot) const;
  void take_invalid(std::string_view name, const Error& fault);
  void take_plain(const Command& command, Argv argv, std::string_view wire, std::optional<Slot> slot);
  void take_special(const Command& command, Argv argv, std::string_view wire);
  void take_queued(const Command& command, Argv argv, std::string_view wire, std::optional<Slot> slot);
  void take_exec(const Command& command, std::string_view wire);
  void take_caching(const Command& command, Argv argv, std::string_view wire);
  void take_reply_mode(std::string_view mode);
  void reset();
  void unwatch();
  Request& enqueue(const Command* command, std::string_view wire);
  void answer_here(FunctionRef<void(resp::Writer&)> write);
  void refuse(const Error& refusal);
  bool is_locked();
  void on_answer(Lane& lane, Request& request, std::string_view reply) override;
  void on_conflict(Lane& lane, Request& request) override;
  void on_part_answer(Request& part, std::string_view reply);
  void on_special_answer(Lane& lane, Request& request, std::string_view reply);
  void apply_setting(std::string_view request, const Lane* applied_on);
  void apply_queued_settings(const Request& exec, std::string_view reply);

  // client_routing.cpp
  Lane& lane_to(const std::shared_ptr<GroupLink>& link);
  Lane& listening_lane();
  bool uses_replica(const Command& command, std::optional<Slot> slot) const;
  void place(Request& request);
  bool spread_out(Request& request);
  bool check_transaction(Request& request);
  void place_by_scope(Request& part);
  Request& add_part(Request& whole, std::string_view wire);
  void place_again(Lane& lane);
  void share_script(std::string_view script);
  void add_upkeep(Lane& lane, std::string wire);
  void on_upkeep_answer(Lane& lane, Request& request, std::string_view reply);
  void place_subscriptions();
  bool belongs_on(const Lane& lane, Topic topic, std::string_view name) const;
  void on_push(Lane& lane, std::string_view bytes, bool is_notification) override;
  void on_channel_ready(Lane& lane) override;
  void on_channel_lost(Lane& lane) override;
  void invalidate(std::string_view keys);

  Context& context_;
  const std::uint64_t id_;
  const std::unique_ptr<net::Connection> connection_;
  resp::RequestParser parser_;
  ByteBuffer output_;

  std::deque<std::unique_ptr<Request>> queue_;  // In the order of their replies.
  std::list<Request> upkeep_;
  std::map<std::uint64_t, Lane> lanes_;  // By their links' serial numbers.
  std::size_t window_bytes_ = 0;
  std::size_t held_bytes_ = 0;  // Of replies and pushes that wait for their turn.
  std::uint64_t map_serial_ = 0;

  ConnectionState state_;
  Subscriptions subscriptions_;
  Lane* listener_ = nullptr;  // It has the subscriptions that any group can serve.
  std::unique_ptr<Transaction> transaction_;
  std::optional<Watch> watch_;  // From when a WATCH is taken.
  std::string caching_;         // A CLIENT CACHING, for the next request.
  Replies replies_ = Replies::kOn;

  std::optional<Instant> unready_since_;
  Instant progressed_at_;  // By its last input, and after the end of that by each request and reply.
  int quiet_ticks_ = 0;
  bool mutes_this_ = false;
  bool is_admitted_ = false;
  bool is_alone_ = false;        // The last request in the queue lets none follow it.
  bool awaits_empty_ = false;    // The next request waits for all the others.
  bool reads_replicas_ = false;  // Those in the queue do.
  bool is_unsettled_ = false;    // Its subscriptions may not be where they belong.
  bool missed_invalidations_ = false;
  bool is_stalled_ = false;
  bool was_throttled_ = false;
  bool lanes_paused_ = false;
  bool input_ended_ = false;
  bool ended_after_silence_ = false;
  bool is_draining_ = false;
  bool is_finishing_ = false;
  bool output_ended_ = false;
  bool is_closed_ = false;
};

}  // namespace redoubt::proxy
