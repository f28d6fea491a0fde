#include "clusterd/routes/adoption.h"

#include "clusterd/api/changes.h"
#include "clusterd/routes/relocation.h"

namespace redoubt::clusterd {

void adopt(const Context& context, const CallPtr& call, Adoption adoption) {
  const auto check = [&context, call, change = adoption.change](const std::vector<topology::Node>& nodes) -> Outcome {
    TRY(check_if_match(context.fleet, *call));
    return preview_change(context.fleet, change(nodes));
  };
  const auto follow = [&context, call, group = adoption.group, then = adoption.then](
                          const topology::Node& member, const net::Address& address, Problem if_present) {
    relocate(context, call, group, member, address, std::move(if_present), then);
  };
  placement::vet_newcomers(context.fleet, context.links,
                           {adoption.newcomers, adoption.group, adoption.settings,
                            call->boolean("force").value_or(false), call->dry_run(), check, follow},
                           [&context, call, adoption](Result<placement::Vetted, Problem> vetted) {
                             if (!vetted) return call->fail(vetted.error());
                             vetted->effects.insert(vetted->effects.begin(), adoption.effect);
                             if (call->dry_run()) return call->reply_effects(vetted->effects);
                             propose_change(context.fleet, call, adoption.change(vetted->nodes), adoption.then);
                           });
}

}  // namespace redoubt::clusterd
