#include "sentinel/history/roll_call.h"

namespace redoubt::sentinel {
namespace {

constexpr Millis kRollCallPeriod{250};
constexpr Seconds kShortestAbsence{1};  // Of a sentinel or a majority. It also lets failovers go first.
constexpr Millis kSameMoment{750};      // Sentinels learn within this time that they have a majority.

}  // namespace

RollCall::RollCall(Io& io, const Peers& peers, Store& store)
    : io_(io), peers_(peers), store_(store), alarm_(io, [this] { review(); }) {
  if (store.ready()) lapse_ = Lapse{.began = io.now()};
  alarm_.soon();
}

void RollCall::review() {
  alarm_.on_next_beat(kRollCallPeriod);
  if (!store_.ready() || !store_.has_majority()) return note_lapse();
  note_majority();
  if (reporting_ || !store_.topology().is_upgraded()) return;
  unreported_ ? report_loss() : report_sentinels();
}

void RollCall::note_lapse() {
  differs_since_.clear();
  if (!lapse_ && majority_since_) lapse_ = Lapse{.began = io_.now(), .at = io_.wall()};
  if (!lapse_ || !lapse_->at || io_.since(lapse_->began) < kShortestAbsence) return;
  majority_since_.reset();
  for (const Voter& voter : store_.topology().voters) {
    if (!peers_.is_live(voter.id)) lapse_->missing.insert(voter.id);
  }
}

void RollCall::note_majority() {
  const std::optional<Lapse> lapse = std::exchange(lapse_, std::nullopt);
  if (majority_since_) return;
  majority_since_ = io_.now();
  if (!lapse || !store_.topology().is_upgraded()) return;
  // An outage that follows one that could not be reported yet continues it.
  unreported_ = ReportQuorumLoss{.seen = store_.topology().version,
                                 .lost_at = unreported_ && unreported_->lost_at ? unreported_->lost_at : lapse->at,
                                 .restored_at = io_.wall(),
                                 .missing = {lapse->missing.begin(), lapse->missing.end()}};
}

void RollCall::report_loss() {
  // One that saw the outage begin has more to tell, so it goes first.
  if (majority_for() < (unreported_->lost_at ? 1 : 2) * kShortestAbsence) return;
  const bool was_only_cut_off = std::ranges::any_of(store_.topology().voters, [&](const Voter& voter) {
    if (voter.id == peers_.self() || !peers_.is_live(voter.id)) return false;
    return peers_.find(voter.id)->hello->majority_for > majority_for() + kSameMoment;
  });
  was_only_cut_off ? unreported_.reset() : submit(*unreported_);
}

void RollCall::report_sentinels() {
  if (store_.rank() != 0U) return differs_since_.clear();
  for (const Voter& voter : store_.topology().voters) {
    const bool up = peers_.is_live(voter.id);
    if (up != is_recorded_as_down(store_.topology(), voter.id)) {
      differs_since_.erase(voter.id);
    } else if (io_.since(differs_since_.try_emplace(voter.id, io_.now()).first->second) >= kShortestAbsence) {
      differs_since_.erase(voter.id);
      return submit(ReportSentinel{voter.id, up});
    }
  }
}

void RollCall::submit(Change change) {
  reporting_ = true;
  const bool is_loss = std::holds_alternative<ReportQuorumLoss>(change);
  store_.submit(control::Propose{.change = std::move(change)}, Store::Route::kUsual,
                [this, is_loss](const control::Outcome& outcome) {
                  reporting_ = false;
                  if (is_loss && !outcome.refusal) unreported_.reset();
                });
}

}  // namespace redoubt::sentinel
