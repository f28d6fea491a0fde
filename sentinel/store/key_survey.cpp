#include "sentinel/store/key_survey.h"

namespace redoubt::sentinel {
namespace {

constexpr Millis kListAgainAfter{300};
constexpr Millis kWaitForWriter{10};  // A read that began a round at once would overtake the write that it has seen.
constexpr std::size_t kMostSettling = 16;

}  // namespace

KeySurvey::KeySurvey(Parts parts, Purpose purpose, std::string prefix, Done done)
    : parts_(parts),
      purpose_(purpose),
      done_(std::move(done)),
      request_{parts.io.random()(), parts.electorate.era.number, std::move(prefix), "", purpose == Purpose::kRewrite},
      deadline_(parts.io.now() + Store::kPatience),
      alarm_(parts.io, [this] { work(); }) {
  alarm_.soon();
}

void KeySurvey::work() {
  if (request_.era != parts_.electorate.era.number) {
    if (purpose_ == Purpose::kRewrite) return finish(stale("the era has ended"));
    request_.era = parts_.electorate.era.number;
    ++request_.id;
    lists_.clear();
  }
  listing_ ? ask() : settle_more();
}

void KeySurvey::ask() {
  if (!parts_.electorate.is_quorum([&](const SentinelId& id) { return parts_.links.reaches(id); })) {
    return finish(no_majority_reached());
  }
  if (parts_.io.now() >= deadline_) return finish(no_majority_in_time());
  for (const SentinelId& id : parts_.electorate.members()) {
    if (!lists_.contains(id)) parts_.links.send(id, request_);
  }
  alarm_.after(kListAgainAfter);
}

void KeySurvey::receive(const SentinelId& from, const KeyList& list) {
  if (!listing_ || list.id != request_.id || (list.more && list.marks.empty())) return;
  if (request_.era != parts_.electorate.era.number) return alarm_.soon();
  lists_[from] = list;
  if (!parts_.electorate.is_quorum([&](const SentinelId& id) { return lists_.contains(id); })) return;
  take_lists();
  alarm_.soon();
}

void KeySurvey::take_lists() {
  const Electorate& electorate = parts_.electorate;
  KeyRegisters& registers = parts_.registers;
  lists_[{}] = registers.marks(request_);  // This sentinel may hold keys that no majority does.
  listing_ = false;
  listed_up_to_.reset();
  std::map<std::string, Ballot> latest;
  for (const auto& [id, list] : std::exchange(lists_, {})) {
    if (list.more && (!listed_up_to_ || list.marks.back().name < *listed_up_to_))
      listed_up_to_ = list.marks.back().name;
    for (const KeyMark& mark : list.marks) latest[mark.name] = std::max(latest[mark.name], mark.ballot);
  }
  for (auto [name, wanted] : latest) {
    if (listed_up_to_ && name > *listed_up_to_) break;
    if (!electorate.counts(wanted)) {
      registers.forget_if_outdated(name);
      continue;
    }
    // Leaving out a deletion that may not be chosen would let the old value come back after the key was seen absent.
    const bool is_deleted = registers.learnt_at(name) >= wanted && registers.find(name).learnt->deleted;
    if (purpose_ == Purpose::kRewrite && !is_deleted) wanted = std::max(wanted, Ballot{request_.era});
    if (registers.learnt_at(name) < wanted) unsettled_[name] = wanted;
  }
}

void KeySurvey::settle_more() {
  for (; settling_ < kMostSettling && !unsettled_.empty(); ++settling_) {
    const auto key = unsettled_.extract(unsettled_.begin());
    parts_.proposer.settle(key.key(), key.mapped(), purpose_ == Purpose::kRead ? kWaitForWriter : Millis(0),
                           [weak = weak_from_this()](const control::Outcome& outcome) {
                             const std::shared_ptr<KeySurvey> survey = weak.lock();
                             if (!survey) return;
                             --survey->settling_;
                             outcome.refusal ? survey->finish(*outcome.refusal) : survey->alarm_.soon();
                           });
  }
  if (settling_ > 0) return;
  if (!listed_up_to_) return finish({});
  listing_ = true;
  request_.after = *listed_up_to_;
  ++request_.id;
  deadline_ = parts_.io.now() + Store::kPatience;
  ask();
}

void KeySurvey::finish(const Verdict& verdict) {
  alarm_.cancel();
  if (const Done done = std::exchange(done_, nullptr)) done(verdict);
}

}  // namespace redoubt::sentinel
