#include "sentinel/store/store.h"

namespace redoubt::sentinel {

bool Store::hears_majority() const {
  const auto live = [&](const SentinelId& id) { return peers_.is_live(id); };
  const std::vector<Voter>& former = newest().header.former_voters;
  return most_of(newest().topology.voters, live) && (former.empty() || most_of(former, live));
}

std::optional<control::StoreFault> Store::fault() const {
  const std::optional<control::StoreFault> own = own_fault();
  return own ? own : rollback_detector_.fault(topology());
}

bool Store::has_majority() const {
  const std::optional<control::StoreFault> found = fault();
  return reachable() && hears_majority() && (!found || !found->group.empty());
}

bool Store::able() const {
  if (newest().topology.find_voter(peers_.self()) == nullptr) return false;
  // A store that refused one write may take the next, so a failover is still tried.
  const std::optional<control::StoreFault> own = own_fault();
  return own && own->kind == control::StoreFault::Kind::kUnwritable ? reachable() && hears_majority() : has_majority();
}

control::Outcome Store::run(State& state, const Request& request) const {
  if (!std::holds_alternative<control::Propose>(request)) return execute(state, request, io_.wall());
  if (state.topology.version < topology().version) return {.refusal = unavailable("the topology has gone back")};
  Topology before = state.topology;
  const control::Outcome outcome = execute(state, request, io_.wall());
  REDOUBT_CHECK(state.topology.version == before.version ||
                (!outcome.refusal && state.topology.version == successor(before.version)));
  const Verdict permitted = rollback_detector_.permit(before, state.topology);
  if (permitted) return outcome;
  state.topology = std::move(before);
  return {.refusal = permitted.error()};
}

void Store::read_keys(const control::ReadKeys& request, OnKeys done) {
  refresh_keys(request.prefix, [this, request, done = std::move(done)](const Verdict& read) {
    done(read ? control::Keys{request.id, {}, entries_under(request.prefix)} : control::Keys{request.id, read.error()});
  });
}

std::vector<control::Entry> Store::entries_under(const std::string& prefix) const {
  std::vector<control::Entry> found;
  for (auto entry = entries_.lower_bound(prefix); entry != entries_.end() && entry->name.starts_with(prefix); ++entry) {
    found.push_back(*entry);
  }
  return found;
}

void Store::show_keys(const Table<control::Entry>& changed, const std::vector<std::string>& removed) {
  entries_.update(changed, removed);
  for (const control::Entry& entry : changed) on_key(entry);
  for (const std::string& name : removed) on_key({.name = name});
}

void Store::show_only(const Table<control::Entry>& entries) {
  std::vector<std::string> removed;
  const Table<control::Entry> changed = entries.changed_since(entries_, removed);
  show_keys(changed, removed);
}

void Store::remember_keys(Table<control::Entry> entries, Version last_entry) {
  const State before = chosen_;
  chosen_.entries = std::move(entries);
  chosen_.header.last_entry = last_entry;
  io_.persist({.chosen = delta_between(before, chosen_)});
}

bool Store::is_able(const SentinelId& id) const {
  if (id == peers_.self()) return able();
  return peers_.is_live(id) && peers_.find(id)->hello->able && !peers_.find(id)->quiet;
}

std::optional<std::size_t> Store::rank() const {
  if (!able()) return std::nullopt;
  std::size_t ahead = 0;
  for (const Voter& voter : newest().topology.voters) {
    if (voter.id == peers_.self()) break;
    if (is_able(voter.id)) ++ahead;
  }
  return ahead;
}

std::optional<SentinelId> Store::leader() const {
  for (const Voter& voter : newest().topology.voters) {
    if (is_able(voter.id)) return voter.id;
  }
  return std::nullopt;
}

void Store::learn(State state) {
  if (state.header.serial <= chosen_.header.serial || state.topology.version < topology().version) return;
  io_.persist({.chosen = delta_between(chosen_, state)});
  const State before = std::exchange(chosen_, std::move(state));
  on_learnt(before);
  on_change_(before);
  // The listener may call back into the store, and what is chosen must still only have gone forward.
  REDOUBT_CHECK(chosen_.header.serial > before.header.serial && topology().version >= before.topology.version);
}

void Store::fail(std::vector<Pending> requests, const std::string& reason) {
  for (const Pending& pending : requests) pending.done({.refusal = unavailable("{}", reason)});
}

}  // namespace redoubt::sentinel
