#include "clusterd/routes/admission_preview.h"

#include <memory>

#include "clusterd/api/changes.h"
#include "common/control/link.h"

namespace redoubt::clusterd {

namespace {

topology::Voter& voter_admitted_by(topology::Change& change) {
  auto* added = std::get_if<topology::AddVoter>(&change);
  return added != nullptr ? added->voter : std::get<topology::ReplaceVoter>(change).voter;
}

Outcome judge_admission(const Context& context, const CallPtr& call, topology::Change change,
                        const control::Identity& peer) {
  topology::Voter& voter = voter_admitted_by(change);
  const std::string address = net::to_string(voter.address);
  if (peer.program != control::Program::kSentinel) return invalid("address", address + " is not a sentinel.");
  voter.id = {peer.id};
  TRY(preview_change(context.fleet, change));
  const std::size_t voters =
      context.fleet.topology().voters.size() + (std::holds_alternative<topology::AddVoter>(change) ? 1 : 0);
  call->reply_effects({fmt::format("Sentinel {} begins to vote.", address),
                       fmt::format("A majority is then {} of {}.", topology::majority_of(voters), voters)});
  return {};
}

}  // namespace

void preview_admission(const Context& context, const CallPtr& call, topology::Change change) {
  const net::Address address = voter_admitted_by(change).address;
  // The link's handlers own it, until one of them has run.
  const auto link = std::make_shared<std::unique_ptr<control::Link>>();
  const auto hang_up = [&loop = context.loop, link] { loop.post([link] { link->reset(); }); };
  const auto on_open = [context, call, change, link, hang_up] {
    call->settle(judge_admission(context, call, change, (*link)->peer()));
    hang_up();
  };
  const auto on_close = [call, address, hang_up](const net::Disconnect& why) {
    call->fail(invalid("address", fmt::format("Cannot reach {}: {}.", net::to_string(address), why.message)));
    hang_up();
  };
  *link = control::Link::dial(context.loop, address, context.fleet.credentials(),
                              {.on_open = on_open, .on_message = [](const control::Message&) {}, .on_close = on_close});
}

}  // namespace redoubt::clusterd
