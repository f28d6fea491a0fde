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
  REDOUBT_CHECK(state.topology.version == (outcome.refusal ? before.version : successor(before.version)));
  const Verdict permitted = rollback_detector_.permit(before, state.topology);
  if (permitted) return outcome;
  state.topology = std::move(before);
  return {.refusal = permitted.error()};
}

void Store::read_keys(const control::ReadKeys& request, std::function<void(control::Keys)> done) {
  submit(Barrier{}, Route::kUsual, [this, request, done = std::move(done)](const control::Outcome& outcome) {
    control::Keys keys{request.id, outcome.refusal, {}};
    for (const control::Entry& entry : entries()) {
      if (!outcome.refusal && entry.name.starts_with(request.prefix)) keys.entries.push_back(entry);
    }
    done(std::move(keys));
  });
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
  on_change_(before);
  // The listener may call back into the store, and what is chosen must still only have gone forward.
  REDOUBT_CHECK(chosen_.header.serial > before.header.serial && topology().version >= before.topology.version);
}

void Store::fail(std::vector<Pending> requests, const std::string& reason) {
  for (const Pending& pending : requests) pending.done({.refusal = unavailable("{}", reason)});
}

}  // namespace redoubt::sentinel
