#include "clusterd/api/changes.h"

#include "clusterd/api/call.h"
#include "common/base/split.h"

namespace redoubt::clusterd {

namespace {

using topology::Refusal;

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

Problem to_problem(const Refusal& refusal) {
  return {http_status(refusal.kind), as_sentence(refusal.reason), refusal.field};
}

}  // namespace

Outcome to_outcome(const topology::Verdict& verdict) {
  if (!verdict) return to_problem(verdict.error());
  return {};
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
  const Result<topology::Topology, Refusal> changed = topology::apply(fleet.topology(), change, fleet.clock().wall());
  if (!changed) return to_problem(changed.error());
  return {};
}

void propose_change(Fleet& fleet, const CallPtr& call, topology::Change change, std::function<void()> then) {
  if (const Outcome matched = check_if_match(fleet, *call); !matched) return call->fail(matched.error());
  std::optional<topology::Version> if_version;
  if (http::find_header(call->request().headers, "If-Match")) if_version = fleet.topology().version;
  fleet.propose({.change = change, .if_version = if_version}, [=, &fleet](const topology::Verdict& verdict) {
    if (verdict) return then();
    const Problem problem = to_problem(verdict.error());
    // Another change came first. If it left this resource alone, the tag still matches.
    if (problem.status == 409 && if_version && fleet.topology().version > *if_version) {
      return propose_change(fleet, call, change, then);
    }
    call->fail(problem);
  });
}

}  // namespace redoubt::clusterd
