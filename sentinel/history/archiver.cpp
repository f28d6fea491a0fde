#include "sentinel/history/archiver.h"

namespace redoubt::sentinel {
namespace {

constexpr Millis kArchivePeriod{250};
constexpr Millis kBetweenWrites{2};
constexpr Seconds kEventsSettle{1};
constexpr Seconds kFailoversSettle{8};  // Their last steps are reported up to five seconds late.

}  // namespace

Archiver::Archiver(Io& io, Store& store) : io_(io), store_(store), alarm_(io, [this] { review(); }) {
  for (const history::Log log : history::kLogs) keepers_.emplace_back(log, history::limits_of(log));
  alarm_.soon();
}

void Archiver::review() {
  alarm_.on_next_beat(kArchivePeriod);
  note_events();
  if (writing_) return;
  if (!store_.ready() || !store_.topology().is_upgraded() || store_.rank() != 0U || !store_.has_majority()) {
    return idle_at_.reset();
  }
  const control::Entry* audit = store_.entries().find(std::string(history::kAuditKey));
  const Inputs inputs{settled(history::Log::kEvents), settled(history::Log::kFailovers),
                      audit != nullptr ? audit->version : Version{},
                      std::chrono::floor<std::chrono::minutes>(io_.wall())};
  if (idle_at_ == inputs) return;
  // The logs take turns, so that a busy one holds up no other.
  for (std::size_t tried = 0; tried < keepers_.size(); ++tried) {
    if (keep(keepers_[turn_++ % keepers_.size()])) return;
  }
  if (!trim()) idle_at_ = inputs;
}

void Archiver::note_events() {
  const Table<Event>& events = store_.topology().history;
  if (!events.empty() && (sightings_.empty() || sightings_.back().second != events.back().id)) {
    sightings_.emplace_back(io_.now(), events.back().id);
  }
  while (sightings_.size() > 1 && io_.since(sightings_[1].first) >= kFailoversSettle) sightings_.pop_front();
}

EventId Archiver::settled(history::Log log) const {
  EventId latest{};
  for (const auto& [at, id] : sightings_) {
    if (io_.since(at) >= (log == history::Log::kFailovers ? kFailoversSettle : kEventsSettle)) latest = id;
  }
  return latest;
}

bool Archiver::keep(history::Keeper& keeper) {
  const history::Log log = keeper.log();
  const Topology& topology = store_.topology();
  const auto find = [&](const std::string& key) { return store_.entries().find(key); };
  const auto source = [&](std::uint64_t taken, std::size_t most_bytes) -> Result<history::Intake> {
    if (log == history::Log::kAudit) {
      const control::Entry* list = find(std::string(history::kAuditKey));
      return history::intake_of_audit(list != nullptr ? std::string_view(list->value) : "", taken, most_bytes);
    }
    history::Intake intake = history::intake_of_events(log, topology, taken, settled(log), most_bytes);
    // To note that events were of no concern to this log is worth a write only once that lets the outbox shrink.
    const bool is_news = !intake.entries.empty() || intake.gap_until;
    return is_news || topology.history.size() > 2 * kHistoryLimit ? std::move(intake) : history::Intake{};
  };
  history::Keeper::Step step = keeper.next(find, source, io_.wall());
  const std::string complaint = step ? "" : step.error().message;
  if (std::exchange(complaints_[log], complaint) != complaint && !step) {
    io_.warn(fmt::format("The history of {} cannot be kept, since one of its keys cannot be read: {}",
                         history::name_of(log), complaint));
  }
  if (!step || !*step) return false;
  submit(std::move(**step));
  return true;
}

// Seldom, since each trim is a change of the topology.
bool Archiver::trim() {
  const Table<Event>& events = store_.topology().history;
  if (events.size() <= 2 * kHistoryLimit) return false;
  EventId archived = events.back().id;
  for (const history::Keeper& keeper : keepers_) {
    if (keeper.log() == history::Log::kAudit) continue;
    archived = std::min(archived, history::events_taken(keeper.log(), keeper.taken()));
  }
  if (archived < std::next(events.begin(), kHistoryLimit)->id) return false;
  submit(control::Propose{.change = TrimHistory{archived}});
  return true;
}

void Archiver::submit(Request request) {
  writing_ = true;
  idle_at_.reset();
  const auto* write = std::get_if<control::WriteKey>(&request);
  const auto done = [this, key = write != nullptr ? write->name : ""](const control::Outcome& outcome) {
    if (outcome.refusal && outcome.refusal->kind == Refusal::Kind::kStale && !key.empty()) {
      return store_.read_keys({.prefix = key}, [this](const control::Keys&) { writing_ = false; });
    }
    writing_ = false;
    if (!outcome.refusal) alarm_.after(kBetweenWrites);
  };
  store_.submit(std::move(request), Store::Route::kUsual, done);
}

}  // namespace redoubt::sentinel
