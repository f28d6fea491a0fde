#include "sentinel/store/quorum_keys.h"

namespace redoubt::sentinel {
namespace {

constexpr Millis kKeyChorePeriod{250};
constexpr Millis kAbandonedAfter{500};
constexpr Seconds kEraOverdue{2};
constexpr std::size_t kMostAbandoned = 16;
constexpr std::size_t kEmptyRegistersKept = 256;

}  // namespace

QuorumKeys::QuorumKeys(Io& io, Peers& peers, Store& store, const SavedKeys& saved, KeyRegisters::OnKey on_key)
    : io_(io),
      store_(store),
      links_(io, peers, std::bind_front(&QuorumKeys::on_message, this)),
      registers_(io, electorate_, saved, std::move(on_key)),
      proposer_(io, electorate_, registers_, links_),
      catch_up_(io, peers, electorate_, registers_, links_) {
  follow({});
  for (const std::string& name : registers_.unsettled()) unsettled_[name] = registers_.find(name).accepted->ballot;
}

void QuorumKeys::follow(const State& before) {
  const State& state = store_.state();
  if (state.header.keys == before.header.keys) return;
  const KeyEra ended = electorate_.era;
  electorate_ = {state.header.keys.value_or(KeyEra{}), state.topology.voters, state.header.last_entry};
  proposer_.restart_rounds();
  if (!state.header.keys) return;
  // The topology's register keeps the keys until they have been rewritten, so no crash can lose them on the way.
  // A sentinel that missed all of that has only its old copies to show until it has caught up.
  if (!before.header.keys) registers_.adopt(electorate_.era.kept_since == 0 ? state.entries : before.entries);
  registers_.raise_era(electorate_.era.number);
  if (electorate_.era.kept_since > ended.kept_since || !before.header.keys) {
    registers_.drop_outdated();
    outdated_since_ = io_.now();
  }
  if (!ended.former_voters.empty() && electorate_.era.former_voters.empty()) {
    io_.inform("The change of sentinels is finished, and the former ones are no longer needed");
  }
  catch_up_.hurry();
  chores_.soon();
}

void QuorumKeys::on_peers_changed() {
  if (electorate_.era.number == 0) return;
  catch_up_.hurry();
  chores_.soon();
}

void QuorumKeys::on_message(const SentinelId& from, const KeyMessage& message) {
  if (!store_.ready()) return;
  const auto reply = [this, from](KeyMessage answer) { links_.send(from, std::move(answer)); };
  if (const auto* prepare = std::get_if<KeyPrepare>(&message)) {
    registers_.prepare(*prepare, reply);
  } else if (const auto* accept = std::get_if<KeyAccept>(&message)) {
    registers_.accept(accept->copy, reply);
  } else if (const auto* chosen = std::get_if<KeyChosen>(&message)) {
    if (!registers_.learn(chosen->copy) && electorate_.era.number != 0) catch_up_.hurry();
  } else if (const auto* fetch = std::get_if<FetchKey>(&message)) {
    reply(KeyChosen{registers_.chosen_copy(fetch->name)});
  } else if (const auto* listing = std::get_if<ListKeys>(&message)) {
    registers_.list(*listing, reply);
  } else if (const auto* question = std::get_if<AskKeyChanges>(&message)) {
    reply(registers_.changes(*question));
  } else if (const auto* list = std::get_if<KeyList>(&message)) {
    for (const std::shared_ptr<KeySurvey>& survey : surveys_) survey->receive(from, *list);
  }
  proposer_.receive(from, message);
  catch_up_.receive(from, message);
}

void QuorumKeys::refresh(std::string prefix, KeySurvey::Done done) {
  survey(KeySurvey::Purpose::kRead, std::move(prefix), std::move(done));
}

void QuorumKeys::survey(KeySurvey::Purpose purpose, std::string prefix, KeySurvey::Done done) {
  const auto place = surveys_.emplace(surveys_.end());
  *place = std::make_shared<KeySurvey>(KeySurvey::Parts{io_, electorate_, registers_, links_, proposer_}, purpose,
                                       std::move(prefix), [this, place, done = std::move(done)](const Verdict& end) {
                                         const std::shared_ptr<KeySurvey> kept = std::move(*place);
                                         surveys_.erase(place);
                                         done(end);
                                       });
}

void QuorumKeys::do_chores() {
  if (electorate_.era.number == 0) return;
  chores_.on_next_beat(kKeyChorePeriod);
  if (!store_.hears_majority()) return;
  if (const bool stranded = store_.keys_are_stranded(); !std::exchange(stranded_, stranded) && stranded) {
    io_.warn(
        "Tokens, history and other keys cannot change until a majority of the former sentinels answers. If those "
        "are lost for good, run SENTINEL VOTER RECOVER FORCE");
  }
  settle_abandoned();
  check_outdated();
  if (store_.rank() == 0U && !leading_) lead();
}

// A value that was accepted and never announced may be chosen, and then everyone should show it.
void QuorumKeys::settle_abandoned() {
  if (io_.since(looked_at_) < kAbandonedAfter) return;
  looked_at_ = io_.now();
  const std::map<std::string, Ballot> before = std::exchange(unsettled_, {});
  for (const std::string& name : registers_.unsettled()) {
    const Ballot ballot = unsettled_[name] = registers_.find(name).accepted->ballot;
    const auto earlier = before.find(name);
    if (earlier == before.end() || earlier->second != ballot || settling_ == kMostAbandoned) continue;
    ++settling_;
    proposer_.settle(name, ballot, {}, [this](const control::Outcome&) { --settling_; });
  }
}

// What is still outdated after catching up was deleted while this sentinel was away. A read makes sure of that.
void QuorumKeys::check_outdated() {
  if (!outdated_since_ || checking_outdated_ || catch_up_.level_at() < *outdated_since_) return;
  if (!registers_.has_outdated()) return outdated_since_.reset();
  checking_outdated_ = true;
  refresh("", [this](const Verdict&) { checking_outdated_ = false; });
}

void QuorumKeys::lead() {
  const std::uint64_t era = electorate_.era.number;
  // A voter is in a later era than the topology for long only if the topology was restored from an old copy.
  const bool is_behind = registers_.era() > era;
  behind_since_ = is_behind ? behind_since_.value_or(io_.now()) : std::optional<Instant>();
  if (is_behind) {
    if (io_.since(*behind_since_) > kEraOverdue) submit(BeginRewrite{registers_.era()});
  } else if (electorate_.era.rewriting) {
    leading_ = true;
    survey(KeySurvey::Purpose::kRewrite, "", [this, era](const Verdict& rewritten) {
      leading_ = false;
      if (rewritten) submit(EndRewrite{era, registers_.highest_version()});
    });
  } else if (registers_.empty_registers() > std::max(kEmptyRegistersKept, registers_.entries().size())) {
    submit(BeginRewrite{era});
  }
}

void QuorumKeys::submit(Request request) {
  leading_ = true;
  store_.submit(std::move(request), Store::Route::kDirect, [this](const control::Outcome&) { leading_ = false; });
}

}  // namespace redoubt::sentinel
