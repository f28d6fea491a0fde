#include "sentinel/store/key_catch_up.h"

namespace redoubt::sentinel {
namespace {

constexpr Millis kBetweenPasses{500};
constexpr Millis kPatienceWithSource{2000};

}  // namespace

KeyCatchUp::KeyCatchUp(Io& io, const Peers& peers, const Electorate& electorate, KeyRegisters& registers,
                       KeyLinks& links)
    : io_(io),
      peers_(peers),
      electorate_(electorate),
      registers_(registers),
      links_(links),
      last_question_(io.random()()) {}

void KeyCatchUp::hurry() {
  hurried_ = true;
  if (!active_ || !peers_.is_live(source_)) alarm_.soon();
}

void KeyCatchUp::ask_next_voter() {
  std::set<SentinelId> sources = electorate_.members();
  std::erase_if(cursors_, [&](const auto& cursor) { return !sources.contains(cursor.first); });
  std::erase_if(sources, [&](const SentinelId& id) { return id == peers_.self() || !peers_.is_live(id); });
  began_ = io_.now();
  hurried_ = false;
  active_ = !sources.empty();
  if (!active_) {
    level_at_ = began_;
    return alarm_.on_next_beat(kBetweenPasses);
  }
  const auto next = sources.upper_bound(source_);
  source_ = next != sources.end() ? *next : *sources.begin();
  ask();
}

void KeyCatchUp::ask() {
  changes_.reset();
  links_.send(source_, AskKeyChanges{++last_question_, cursors_[source_]});
  alarm_.after(kPatienceWithSource);
}

void KeyCatchUp::receive(const SentinelId& from, const KeyMessage& message) {
  if (!active_ || from != source_) return;
  if (const auto* changes = std::get_if<KeyChanges>(&message)) {
    if (changes->id != last_question_ || changes_) return;
    changes_ = *changes;
    std::ranges::reverse(changes_->chosen);
    fetch_next();
  } else if (const auto* chosen = std::get_if<KeyChosen>(&message)) {
    // The key may have been deleted and forgotten since it was listed.
    if (!changes_ || chosen->copy.name != changes_->chosen.back().name) return;
    const bool is_gone = chosen->copy.vote.ballot == Ballot{};
    if (!is_gone && !registers_.learn(changes_->chosen.back())) return;
    changes_->chosen.pop_back();
    fetch_next();
  }
}

void KeyCatchUp::fetch_next() {
  std::vector<KeyCopy>& left = changes_->chosen;
  while (!left.empty() && registers_.learn(left.back())) left.pop_back();
  if (!left.empty()) {
    links_.send(source_, FetchKey{left.back().name});
    return alarm_.after(kPatienceWithSource);
  }
  cursors_[source_] = changes_->end;
  if (changes_->more) return ask();
  changes_.reset();
  active_ = false;
  level_at_ = began_;
  hurried_ ? alarm_.soon() : alarm_.on_next_beat(kBetweenPasses);
}

}  // namespace redoubt::sentinel
