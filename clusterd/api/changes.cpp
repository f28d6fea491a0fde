#include "clusterd/api/changes.h"

#include <memory>

#include "clusterd/api/call.h"
#include "common/base/split.h"

namespace redoubt::clusterd {

namespace {

using topology::Refusal;

constexpr Seconds kLongestContention{10};

std::string as_sentence(std::string text) {
  // Reasons may begin with a field's name or an address, which keep their case.
  const bool starts_with_word = text.substr(0, text.find(' ')).find_first_of("_.:") == std::string::npos;
  if (!text.empty() && starts_with_word) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text.ends_with('.') ? text : text + '.';
}

int http_status(Refusal::Kind kind) {
  switch (kind) {
    case Refusal::Kind::kInvalid:
      return 422;
    case Refusal::Kind::kNotFound:
      return 404;
    case Refusal::Kind::kConflict:
    case Refusal::Kind::kStale:  // Only a failed If-Match is a 412.
      return 409;
    case Refusal::Kind::kUnavailable:
      break;
  }
  return 503;
}

// A route has a tag of its own only if it changes one group, and the tag is that group's.
std::optional<std::vector<std::string>> group_changed_by(const topology::Change& change) {
  const auto name_in = [](const auto& particular) -> std::optional<std::vector<std::string>> {
    if constexpr (requires { particular.group; }) return std::vector{particular.group};
    return std::nullopt;
  };
  return std::visit(name_in, change);
}

void propose_if_match(Fleet& fleet, const CallPtr& call, const std::shared_ptr<ProposalLoop>& loop,
                      const topology::Change& change, const std::function<void()>& then) {
  if (const Outcome matched = check_if_match(fleet, *call); !matched) return call->fail(matched.error());
  // If a change that comes first leaves this resource alone, the tag still matches.
  loop->propose({.change = change,
                 .checked = fleet.topology().version,
                 .reads = call->route().tag ? group_changed_by(change) : std::nullopt,
                 .check_again = [=, &fleet] { propose_if_match(fleet, call, loop, change, then); },
                 .then = then});
}

}  // namespace

Problem to_problem(const Refusal& refusal) {
  return {http_status(refusal.kind), as_sentence(refusal.reason), refusal.field};
}

std::string etag_of(const Fleet& fleet, const Call& call) {
  const std::string tag =
      call.route().tag ? call.route().tag(call) : fmt::format("v{}", number(fleet.topology().version));
  return tag.empty() ? tag : fmt::format("\"{}\"", tag);
}

Outcome check_if_match(const Fleet& fleet, const Call& call) {
  const std::optional<std::string_view> wanted = http::find_header(call.request().headers, "If-Match");
  if (!wanted) return {};
  const std::string tag = etag_of(fleet, call);
  for (const std::string_view candidate : split(*wanted, ',')) {
    if (!tag.empty() && (trim(candidate) == "*" || trim(candidate) == tag)) return {};
  }
  return Problem{412, "The resource has changed since that ETag was read.", "If-Match"};
}

Outcome preview_change(const Fleet& fleet, const topology::Change& change) {
  return preview_changes(fleet, {&change, 1});
}

Outcome preview_changes(const Fleet& fleet, std::span<const topology::Change> changes) {
  topology::Topology topology = fleet.topology();
  for (const topology::Change& change : changes) {
    Result<topology::Topology, Refusal> changed = topology::apply(topology, change, fleet.clock().wall());
    if (!changed) return to_problem(changed.error());
    topology = changed.take();
  }
  return {};
}

void propose_change(Fleet& fleet, const CallPtr& call, topology::Change change, std::function<void()> then) {
  if (http::find_header(call->request().headers, "If-Match")) {
    return propose_if_match(fleet, call, std::make_shared<ProposalLoop>(fleet, call), change, then);
  }
  fleet.propose({.change = std::move(change), .actor = call->actor().name},
                [call, then = std::move(then)](const topology::Verdict& verdict) {
                  verdict ? then() : call->fail(to_problem(verdict.error()));
                });
}

void ProposalLoop::propose(Turn turn) {
  if (!deadline_) deadline_ = fleet_.clock().now() + kLongestContention;
  control::Propose proposal{.change = std::move(turn.change), .if_version = turn.checked, .actor = call_->actor().name};
  if (fleet_.topology().is_upgraded()) proposal.reads = turn.reads;
  auto done = [&fleet = fleet_, call = call_, deadline = *deadline_,
               turn = std::move(turn)](const topology::Verdict& verdict) {
    if (verdict) return turn.then();
    const Problem problem = to_problem(verdict.error());
    // The topology that overtook this one arrives before the refusal, so each turn needs a newer one and none spins.
    const bool overtaken = verdict.error().kind == Refusal::Kind::kStale && fleet.topology().version > turn.checked;
    if (!overtaken) return call->fail(problem);
    if (fleet.clock().now() >= deadline) return call->fail(conflict("The topology keeps changing; try again."));
    turn.check_again();
  };
  fleet_.propose(std::move(proposal), std::move(done));
}

}  // namespace redoubt::clusterd
