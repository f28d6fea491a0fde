#include "server/protocol/pulse.h"

#include <algorithm>
#include <utility>

namespace redoubt::server {
namespace {

constexpr std::string_view kQuestions = "Qsq";  // One for each Rate.
constexpr char kAnswer = 'a';
constexpr char kExcuse = 'x';

constexpr Millis kQuickPeriod{10};
constexpr Millis kSteadyPeriod{40};
constexpr Millis kLongestPulsePeriod{250};
constexpr std::size_t kMostQuestions = 128;

}  // namespace

Millis Pulse::period(Rate rate) const {
  if (rate == Rate::kQuick) return kQuickPeriod;
  return rate == Rate::kSteady ? kSteadyPeriod : std::clamp(pace_.down_after / 4, kQuickPeriod, kLongestPulsePeriod);
}

void Pulse::set_pace(Pace pace, Instant now) {
  if (std::exchange(pace_, pace).rate != pace.rate) ask(now);
}

void Pulse::on_open(Instant now) {
  on_closed(false);
  open_ = true;
  ask(now);
}

void Pulse::on_closed(bool by_peer) {
  if (by_peer && was_ever_heard()) contact_ = {contact_.member, Contact::State::kClosed, contact_.round_trip};
  open_ = has_spoken_ = excused_ = false;
  promised_ = Rate::kSlow;
  questions_.clear();
  output_.clear();
}

void Pulse::ask(Instant now) {
  if (!open_) return;
  next_question_ = now + period(pace_.rate);
  if (questions_.size() == kMostQuestions) return;
  output_ += kQuestions[static_cast<std::size_t>(pace_.rate)];
  questions_.push_back(now);
  if (!wait_) expect(now);
}

void Pulse::ask_again(Instant now) {
  if (contact_.state != Contact::State::kHeard) return;
  contact_.state = Contact::State::kUnknown;
  ask(now);
}

void Pulse::set_stalling(bool stalling, Instant now) {
  stalling_ = stalling;
  ask(now);
}

void Pulse::on_input(std::string_view bytes, Instant now) {
  if (wait_ && has_spoken_ && is_quick() && wait_->measures_the_link(timeout_, now)) {
    // A longer silence is an outage, and says nothing of what is usual.
    if (const Micros delay = now - wait_->began(); delay < pace_.down_after) delays_.note(delay, now);
  }
  std::optional<Instant> asked;
  for (const char pulse : bytes) {
    excused_ = pulse == kExcuse;
    if (const std::size_t rate = kQuestions.find(pulse); rate != std::string_view::npos) {
      promised_ = static_cast<Rate>(rate);
      output_ += kAnswer;
    } else if (pulse == kAnswer && !questions_.empty()) {
      asked = questions_.front();
      questions_.pop_front();
    }
  }
  if (asked) time_answer(now - *asked);
  reunited_ |= !has_spoken_ && was_ever_heard() && now - heard_ >= kLongestSilence;
  has_spoken_ = true;
  heard_ = now;
  contact_.state = Contact::State::kHeard;
  if (pace_.rate == Rate::kSlow) next_question_ = now + period(Rate::kSlow);
  expect(now);
}

// A stall must not pass for distance, so no one answer moves this far.
void Pulse::time_answer(Micros round_trip) {
  Micros& typical = contact_.round_trip;
  typical += typical == Micros::zero() ? round_trip : (std::min(round_trip, 2 * typical + Micros(100)) - typical) / 8;
}

void Pulse::expect(Instant now) {
  std::optional<Instant> due;
  if (!questions_.empty()) due = std::max(questions_.front() + contact_.round_trip, heard_);
  if (promised_ != Rate::kSlow) due = std::min(due.value_or(Instant::max()), heard_ + period(promised_));
  wait_.reset();
  if (due) wait_.emplace(*due);
  // A slow link is judged early enough for the sentinels to know of it when the primary asks for a drop.
  timeout_ = excused_ ? pace_.down_after : pace_.down_after / 2;
  if (is_quick() && contact_.round_trip != Micros::zero()) timeout_ = delays_.timeout(pace_.down_after, now);
}

void Pulse::on_time(Instant now) {
  if (now >= next_question_) ask(now);
  if (!is_waiting() || !wait_->has_run_out(timeout_, now)) return;
  contact_.state = Contact::State::kSilent;
  contact_.timeout = timeout_;
  contact_.worst_delay = delays_.worst_delay(now);
}

std::string Pulse::take_output() {
  if (stalling_ && !output_.empty()) output_ += kExcuse;
  return std::exchange(output_, {});
}

Instant Pulse::next_time() const {
  return std::min(open_ ? next_question_ : Instant::max(), is_waiting() ? wait_->deadline(timeout_) : Instant::max());
}

bool Pulse::is_dead_link(Instant now) const {
  return open_ && !questions_.empty() && now - std::max(heard_, questions_.front()) >= kLongestSilence;
}

}  // namespace redoubt::server
