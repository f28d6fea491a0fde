#include "clusterd/backups/duty.h"

#include "common/control/messages.h"
#include "common/topology/json.h"

namespace redoubt::clusterd::backups {
namespace {

const std::string kDutyKey = "backups";
constexpr Seconds kDutyRenewal{1};
constexpr Millis kDutyWatch{500};
constexpr Seconds kDutyTerm{3};
constexpr Seconds kLongestVacancy{10};

}  // namespace

Duty::Duty(const Clock& clock, RecordStore& store, std::string self, std::function<BackupBoard()> report)
    : clock_(clock), store_(store), self_(std::move(self)), report_(std::move(report)), idle_at_(clock.now()) {}

void Duty::tick(bool has_work, bool can_work) {
  const Instant now = clock_.now();
  if (!std::exchange(had_work_, has_work)) idle_at_ = now;
  if (is_asking_ || now < next_turn_ || (!has_work && !is_held_)) return;
  next_turn_ = now + (is_held_ ? Millis(kDutyRenewal) : kDutyWatch);
  if (!is_held_) return read(can_work);
  BackupBoard board = has_work ? report_() : BackupBoard();
  board.holder = has_work ? self_ : "";
  is_held_ = has_work;
  write(board);
}

bool Duty::is_certain() const { return is_held_ && clock_.now() - changed_at_ < kDutyTerm; }

bool Duty::is_unattended() const {
  return !is_held_ && clock_.now() - std::max(changed_at_, idle_at_) > kLongestVacancy;
}

void Duty::read(bool may_claim) {
  is_asking_ = true;
  store_.read(kDutyKey, [this, may_claim](const Result<Record>& record) {
    is_asking_ = false;
    if (!record) return;
    if (std::exchange(version_, record->version) != record->version) {
      Result<BackupBoard> board = redoubt::json::decode<BackupBoard>(record->value);
      board_ = board ? board.take() : BackupBoard();
      changed_at_ = clock_.now();
    }
    // A write of this daemon's may have succeeded without its hearing so.
    is_held_ = board_.holder == self_;
    if (is_held_ || !may_claim || (!board_.holder.empty() && clock_.now() - changed_at_ < kDutyTerm)) return;
    BackupBoard claim = board_;
    claim.holder = self_;
    write(claim);
  });
}

void Duty::write(const BackupBoard& board) {
  is_asking_ = true;
  std::string text = redoubt::json::encode(board, redoubt::json::Style::kSparse);
  // The duty must be renewed even if thousands of groups have errors to tell of. This daemon's API still shows them.
  for (BackupBoard fewer = board; text.size() > control::kLongestEntry / 2 && !fewer.subjects.empty();) {
    fewer.subjects.resize(fewer.subjects.size() / 2);
    text = redoubt::json::encode(fewer, redoubt::json::Style::kSparse);
  }
  store_.swap(kDutyKey, version_, text, [this](const Result<bool>& swapped) {
    is_asking_ = false;
    if (swapped) read(false);
  });
}

}  // namespace redoubt::clusterd::backups
