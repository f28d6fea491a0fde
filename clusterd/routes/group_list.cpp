#include "clusterd/routes/group_list.h"

#include <algorithm>

#include "clusterd/routes/natural_order.h"
#include "common/base/split.h"
#include "common/base/text.h"

namespace redoubt::clusterd {

namespace {

class GroupFilter {
 public:
  GroupFilter(const Context& context, const Call& call)
      : name_(call.text("name")),
        cluster_(call.text("cluster")),
        standalone_(call.boolean("standalone")),
        search_(to_lower(trim(call.text("search").value_or("")))) {
    if (const std::optional<std::string> node = call.text("node")) {
      const Result<NodePlace, Problem> place = context.node(*node);
      home_ = place ? place->group : nullptr;
    }
  }

  bool admits(const topology::Group& group) const {
    if ((name_ && *name_ != group.name) || (home_ && *home_ != &group)) return false;
    if ((cluster_ && *cluster_ != group.cluster) || (standalone_ && *standalone_ != group.cluster.empty()))
      return false;
    const auto at_address = [&](const topology::Node& node) { return is_found_in(net::to_string(node.address)); };
    return search_.empty() || is_found_in(group.name) || is_found_in(group.cluster) ||
           std::ranges::any_of(group.nodes, at_address);
  }

 private:
  bool is_found_in(std::string_view text) const { return to_lower(text).find(search_) != std::string::npos; }

  std::optional<std::string> name_;
  std::optional<std::string> cluster_;
  std::optional<bool> standalone_;
  std::string search_;
  std::optional<const topology::Group*> home_;  // Of the node that was asked for; null if it has none.
};

// Text that sorts by urgency, and then by name.
std::string worst_first_key(GroupState state, const std::string& name) {
  constexpr GroupState kUrgency[] = {GroupState::kDown, GroupState::kDegraded, GroupState::kUnknown,
                                     GroupState::kHealthy};
  return static_cast<char>('0' + (std::ranges::find(kUrgency, state) - kUrgency)) + natural_key(name);
}

bool wants_worst_first(const Call& call) { return call.text("order") == "worst"; }

// `checkup` may be null if the query does not depend on the groups' states.
void reply_selection(const Context& context, Call& call, GroupView view, const Checkup* checkup) {
  const GroupFilter filter(context, call);
  const std::optional<bool> healthy = call.boolean("healthy");
  const bool worst_first = wants_worst_first(call);
  std::vector<const topology::Group*> groups;
  std::vector<std::string> keys;
  std::size_t row = 0;
  for (const topology::Group& group : context.fleet.topology().groups) {
    const GroupState state = checkup != nullptr ? checkup->states.at(row++) : GroupState::kUnknown;
    if ((healthy && *healthy != (state == GroupState::kHealthy)) || !filter.admits(group)) continue;
    groups.push_back(&group);
    keys.push_back(worst_first ? worst_first_key(state, group.name) : group.name);
  }
  json::object page =
      call.page(keys, PageOrder::kByName, [&](std::size_t index) { return view(context.state(), *groups[index]); });
  page["total"] = groups.size();
  call.reply(std::move(page));
}

}  // namespace

std::vector<Field> group_list_query() {
  using namespace schema;
  return {{"search", text(), "Only groups with this text in their name, their cluster's or a node's address."},
          {"name", text(), "Only the group of this name."},
          {"node", text(), "Only the group of the node with this id or address."},
          {"cluster", text(), "Only the groups of this cluster."},
          {"standalone", boolean(), "Only groups in no cluster; if false, only those in one."},
          {"healthy", boolean(), "Only healthy groups; if false, only the others."},
          {"order", choice({"name", "worst"}), "By name unless given. With worst, groups that are down come first."}};
}

Schema group_list_schema(Schema item) {
  return schema::page(std::move(item)).with({{"total", schema::integer(), "How many groups match, on all pages."}});
}

void reply_group_list(const Context& context, const CallPtr& call, GroupView view) {
  if (!wants_worst_first(*call) && !call->boolean("healthy").has_value())
    return reply_selection(context, *call, view, nullptr);
  context.checkups.read(
      [&context, call, view](const Checkup& checkup) { reply_selection(context, *call, view, &checkup); });
}

}  // namespace redoubt::clusterd
