#include "sentinel/messages/state.h"

namespace redoubt::sentinel {
namespace {

constexpr std::size_t kLongestKey = 512;

Result<Version, Refusal> run(State& state, const Barrier&, UnixMillis) { return state.topology.version; }

Result<Version, Refusal> run(State& state, const control::Propose& request, UnixMillis now) {
  if (request.if_version) TRY(check_unchanged(state.topology, *request.if_version, request.reads));
  Topology changed = TRY(topology::apply(state.topology, request.change, now, request.actor));
  REDOUBT_CHECK(changed.fleet == state.topology.fleet && number(changed.version) - number(state.topology.version) <= 1);
  state.topology = std::move(changed);
  return state.topology.version;
}

Result<Version, Refusal> run(State& state, const control::WriteKey& request, UnixMillis) {
  if (state.header.keys) return keys_have_moved();
  TRY(check_write(request));
  const control::Entry* entry = state.entries.find(request.name);
  TRY(check_condition(request, entry != nullptr ? entry->version : Version{}));
  state.header.last_entry = successor(state.header.last_entry);
  if (!request.value) {
    state.entries.erase(request.name);
    return Version{};
  }
  state.entries.put({request.name, *request.value, state.header.last_entry});
  return state.header.last_entry;
}

Result<Version, Refusal> run(State& state, const BeginRewrite& request, UnixMillis) {
  std::optional<KeyEra>& era = state.header.keys;
  if (!era || era->number > request.era || !is_plausible({request.era})) return stale("the era has ended");
  era->number = request.era;
  begin_era(state.header, true);
  return state.topology.version;
}

Result<Version, Refusal> run(State& state, const EndRewrite& request, UnixMillis) {
  std::optional<KeyEra>& era = state.header.keys;
  if (!era || era->number != request.era || !era->rewriting) return stale("the era has ended");
  era->kept_since = era->number;
  era->former_voters.clear();
  begin_era(state.header, false);
  state.header.last_entry = std::max(state.header.last_entry, request.highest);
  state.entries = {};
  return state.topology.version;
}

}  // namespace

void begin_era(Header& header, bool rewriting) {
  KeyEra& era = header.keys ? *header.keys : header.keys.emplace();
  era.number = std::max(era.number, header.serial.generation * kRecoveryLeap) + 1;
  era.rewriting = rewriting;
}

Verdict check_write(const control::WriteKey& request) {
  if (request.name.empty() || request.name.size() > kLongestKey) {
    return invalid("name", "a key's name is 1 to {} bytes", kLongestKey);
  }
  if (request.value && request.value->size() > control::kLongestEntry) {
    return invalid("value", "a key holds at most {} bytes", control::kLongestEntry);
  }
  return {};
}

Verdict check_condition(const control::WriteKey& request, Version present) {
  if (request.if_version && request.if_version != present) return stale("the key '{}' has changed", request.name);
  return {};
}

Refusal keys_have_moved() { return unavailable("the keys have moved to registers of their own"); }

Delta delta_between(const State& from, const State& to) {
  // Each founder makes its own first state, so that one names nothing.
  if (from.origin() == Ballot{})
    return {.header = to.header, .topology = {.changed = to.topology}, .entries = to.entries};
  Delta delta{.base = from.origin(), .header = to.header, .topology = difference(from.topology, to.topology)};
  delta.entries = to.entries.changed_since(from.entries, delta.removed_entries);
  return delta;
}

Result<State> rebuild(const State& from, const Delta& delta) {
  if (delta.base && delta.base != from.origin()) return error("a change does not follow from the state before it");
  State to{.header = delta.header, .topology = TRY(patched(from.topology, delta.topology))};
  if (delta.base) to.entries = from.entries;
  to.entries.update(delta.entries, delta.removed_entries);
  return to;
}

Verdict check_understood(const control::Propose& request) {
  if (request.skipped.names.empty()) return {};
  return conflict("a sentinel of an older release does not know the field {}: upgrade the sentinels first",
                  request.skipped.names.front());
}

control::Outcome execute(State& state, const Request& request, UnixMillis now) {
  const auto result = std::visit([&](const auto& particular) { return run(state, particular, now); }, request);
  return result ? control::Outcome{.version = *result} : control::Outcome{.refusal = result.error()};
}

Status Saved::replay(const JournalRecord& record) {
  promised = record.promised.value_or(promised);
  accepted = record.accepted.value_or(accepted);
  if (record.value) value = TRY(rebuild(value, *record.value));
  if (record.chosen) chosen = TRY(rebuild(chosen, *record.chosen));
  return {};
}

}  // namespace redoubt::sentinel
