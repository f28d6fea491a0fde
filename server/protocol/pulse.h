// What one member of a group knows of another, from the pulses on their link. No clock, socket or disk.
// A pulse is one byte: a question, its answer, or an excuse. A question says how soon the next will follow.
// - The primary of an adaptive group asks quickly, or steadily while it is idle. Any other member asks only once a link
//   has been quiet for a while, and promises nothing.
// - A member is missed when an answer or a promised question is overdue, or when its link has closed.
// - A member that has never been heard is not missed: it may be of a release that has no pulses.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "common/control/adaptive_timeout.h"
#include "common/topology/ids.h"

namespace redoubt::server {

struct Contact {
  enum class State { kUnknown, kHeard, kSilent, kClosed };

  topology::Member member;
  State state = State::kUnknown;
  Micros round_trip{};  // A typical one.
  Millis timeout{};     // Of a silent member, as is the next.
  Micros worst_delay{};

  bool is_missed() const { return state == State::kSilent || state == State::kClosed; }
};

class Pulse {
 public:
  enum class Rate { kQuick, kSteady, kSlow };
  struct Pace {
    Rate rate = Rate::kSlow;
    Millis down_after{1000};
  };

  // TCP waits ever longer to repeat what was lost, so a link that has been this silent is better dialled anew.
  static constexpr Seconds kLongestSilence{1};

  explicit Pulse(topology::Member member) : contact_{std::move(member)} {}

  // After any of these, send take_output(), and see to it that on_time() is called at next_time().
  void set_pace(Pace pace, Instant now);
  void on_open(Instant now);
  void on_input(std::string_view bytes, Instant now);
  void on_time(Instant now);
  void on_closed(bool by_peer);
  // The member does not count as heard until it has answered again.
  void ask_again(Instant now);
  // While this process may stand still, the other member is to wait for all of down_after.
  void set_stalling(bool stalling, Instant now);

  std::string take_output();
  Instant next_time() const;  // The latest possible if there is nothing to do.
  const Contact& contact() const { return contact_; }
  bool is_dead_link(Instant now) const;
  // True once, when a new link has ended a long silence.
  bool take_reunion() { return std::exchange(reunited_, false); }

 private:
  Millis period(Rate rate) const;
  bool is_quick() const { return (pace_.rate != Rate::kSlow || promised_ != Rate::kSlow) && !excused_; }
  bool was_ever_heard() const { return heard_ != Instant(); }
  bool is_waiting() const { return wait_ && !contact_.is_missed() && was_ever_heard(); }
  void ask(Instant now);
  void expect(Instant now);
  void time_answer(Micros round_trip);

  Contact contact_;
  Pace pace_;
  control::AdaptiveTimeout delays_{control::kLinkTimeout};
  std::string output_;
  bool stalling_ = false;
  bool reunited_ = false;
  Instant heard_;
  std::optional<control::Wait> wait_;  // It goes on while a silent link is dialled anew.
  Millis timeout_{};

  // Of the present link.
  bool open_ = false;
  bool has_spoken_ = false;
  Rate promised_ = Rate::kSlow;
  bool excused_ = false;
  Instant next_question_;
  std::deque<Instant> questions_;  // Those that are unanswered.
};

}  // namespace redoubt::server
