#include "clusterd/routes/relocation.h"

#include "clusterd/api/changes.h"

namespace redoubt::clusterd {

void relocate(const Context& context, const CallPtr& call, const std::string& group, const topology::Node& member,
              const net::Address& address, Problem if_present, std::function<void()> then) {
  const auto go_on = [=, &context](const Result<control::NodeStatus>& there) -> Outcome {
    if (there && there->node == member.id) return if_present;
    const topology::LocateNode change{group, member.member(), address, member.site};
    TRY(check_if_match(context.fleet, *call));
    TRY(preview_change(context.fleet, change));
    if (call->dry_run()) {
      call->reply_effects({fmt::format("The node of group {} that was at {} is followed to {}, and keeps its data.",
                                       group, net::to_string(member.address), net::to_string(address))});
    } else {
      propose_change(context.fleet, call, change, then);
    }
    return {};
  };
  context.links.probe(member.address,
                      [call, go_on](const Result<control::NodeStatus>& there) { call->settle(go_on(there)); });
}

}  // namespace redoubt::clusterd
