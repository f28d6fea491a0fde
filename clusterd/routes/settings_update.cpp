#include "clusterd/routes/settings_update.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "clusterd/access/secrets.h"
#include "clusterd/api/changes.h"
#include "clusterd/fleet/gather.h"
#include "clusterd/monitoring/settings_preview.h"
#include "common/base/text.h"

namespace redoubt::clusterd {
namespace {

using Reply = Result<resp::Value>;
using Addresses = std::vector<net::Address>;
using Sentences = std::vector<std::string>;
using topology::ChangeNodeSettings;
using topology::Group;

constexpr Seconds kTimeToApply{20};
constexpr Millis kPoll{10};

bool is_forced(const Call& call) { return call.boolean("force").value_or(false); }

// As opposed to a node that did not answer.
bool is_refusal(const Error& error) { return error.message.starts_with("ERR "); }

std::string cause_of(const Error& error) { return printable(error.message.substr(is_refusal(error) ? 4 : 0)); }

bool is_stored(const topology::Topology& topology, const std::string& name) {
  const auto has_it = [&](const auto& owner) {
    return std::ranges::count(owner.node_settings, name, &topology::NodeSetting::name) > 0;
  };
  return std::ranges::any_of(topology.groups, has_it) || std::ranges::any_of(topology.clusters, has_it);
}

Result<ChangeNodeSettings, Problem> read_change(const Call& call, const SettingsOwner& owner) {
  ChangeNodeSettings change{owner.group, owner.cluster};
  const json::value* given = call.fields().if_contains("settings");
  if (given == nullptr) return change;
  for (const auto& setting : given->as_object()) {
    const std::string name = to_lower(setting.key());
    if (is_particular_to_a_node(name)) {
      return invalid("settings." + printable(setting.key()),
                     fmt::format("{} differs from node to node, so a group cannot set it.", printable(name)));
    }
    if (names_a_secret(name)) continue;
    if (setting.value().is_null()) {
      change.remove.push_back(name);
    } else {
      change.set.push_back({name, std::string(setting.value().as_string())});
    }
  }
  return change;
}

// `replies` are for the removals, and then for the values.
Outcome normalize(const topology::Topology& topology, ChangeNodeSettings& change, const std::vector<Reply>& replies) {
  std::set<std::string> seen;
  for (std::size_t i = 0; i < replies.size(); ++i) {
    const bool removes = i < change.remove.size();
    std::string& name = removes ? change.remove[i] : change.set[i - change.remove.size()].name;
    if (!replies[i] && removes && is_stored(topology, name)) continue;
    if (!replies[i]) return invalid("settings", cause_of(replies[i].error()));
    if (replies[i]->items.size() != 2) return node_failure("A node's answer made no sense.");
    name = replies[i]->items[0].text;
    if (!removes) change.set[i - change.remove.size()].value = replies[i]->items[1].text;
    if (!seen.insert(name).second) return invalid("settings", fmt::format("{} is given twice.", name));
  }
  return {};
}

bool touches(const ChangeNodeSettings& change, std::string_view prefix) {
  return std::ranges::any_of(change.set, [&](const auto& each) { return each.name.starts_with(prefix); }) ||
         std::ranges::any_of(change.remove, [&](const auto& name) { return name.starts_with(prefix); });
}

bool removes_memory_limit(const ChangeNodeSettings& change) {
  return std::ranges::count(change.remove, "maxmemory") + std::ranges::count(change.remove, "maxmemory-policy") > 0;
}

// Empty if the change is known to be harmless.
Result<std::string, Problem> harm_to(const Group& group, const ChangeNodeSettings& change,
                                     const SettingsPreviews& previews) {
  std::size_t answers = 0;
  for (const Result<SettingsPreview>& node : previews) {
    if (!node && is_refusal(node.error())) {
      return conflict(
          fmt::format("A node of group {} cannot take these settings: {}.", group.name, cause_of(node.error())));
    }
    answers += node ? 1 : 0;
  }
  const SettingsPreview* holder = find_holder(previews, group.primary_node().address);
  if (holder == nullptr) {
    if (!touches(change, "maxmemory") && !touches(change, "min-replicas")) return std::string();
    return fmt::format("No node of group {} can say how much data it has, so keys may be evicted.", group.name);
  }
  for (const Result<SettingsPreview>& node : previews) {
    const Status harmless = node ? check_harmless(*node, holder->figures) : Status();
    if (!harmless) return fmt::format("In group {}, {}.", group.name, harmless.error().message);
  }
  if (answers == group.nodes.size() || !removes_memory_limit(change)) return std::string();
  return fmt::format("A node of group {} is down, and the limit in its own file may not hold the data.", group.name);
}

void preview_stock_settings(NodeLinks& links, const Addresses& nodes, const topology::NodeSettings& settings,
                            std::function<void(SettingsPreviews)> done) {
  const auto ask = [&](std::size_t i, const std::function<void(Result<SettingsPreview>)>& answered) {
    links.send(nodes[i], {"INFO"}, [answered, settings, address = net::to_string(nodes[i])](const Reply& info) {
      if (!info) return answered(error("{}", cause_of(info.error())));
      const NodeStats figures = parse_info(info->text);
      SettingsPreview preview{address, figures.settings, figures.settings, figures};
      for (const auto& [name, value] : settings) preview.future[name] = to_lower(value);
      answered(std::move(preview));
    });
  };
  gather<Result<SettingsPreview>>(nodes.size(), ask, std::move(done));
}

class Update : public std::enable_shared_from_this<Update> {
 public:
  Update(const Context& context, CallPtr call, SettingsOwner owner, std::function<void()> then)
      : context_(context), call_(std::move(call)), owner_(std::move(owner)), then_(std::move(then)) {}

  Outcome begin() {
    const std::vector<const Group*> groups = TRY(owner_.groups_in(context_.fleet.topology()));
    is_stock_ = groups.front()->stock.has_value();
    for (const Group* group : groups) {
      const Addresses live = live_nodes(context_.fleet, *group);
      nodes_.insert(nodes_.end(), live.begin(), live.end());
    }
    for (const auto& setting : call_->fields().at("settings").as_object()) {
      if (!is_stock_ && !names_a_secret(setting.key())) continue;
      if (setting.value().is_null()) {
        return invalid("settings", fmt::format("{} is not stored, so it cannot be removed.", printable(setting.key())));
      }
      unstored_.push_back({to_lower(setting.key()), std::string(setting.value().as_string())});
    }
    if (is_stock_) return assess(TRY(read_change(*call_, owner_)));
    Addresses judges = nodes_;
    for (const Group& other : context_.fleet.topology().groups) {
      if (!other.stock && std::ranges::count(groups, &other) == 0) judges.push_back(other.primary_node().address);
    }
    read_node_settings(
        context_, call_, owner_, std::move(judges),
        [self = shared_from_this()](ChangeNodeSettings change) { return self->assess(std::move(change)); });
    return {};
  }

 private:
  using Harm = Result<std::string, Problem>;

  bool stores() const { return !is_stock_ && (!change_.set.empty() || !change_.remove.empty()); }

  Outcome assess(ChangeNodeSettings change) {
    change_ = std::move(change);
    if (!is_stock_ && !stores()) return act({});
    if (stores()) TRY(preview_change(context_.fleet, change_));
    const topology::Topology& now = context_.fleet.topology();
    const topology::Topology after = stores() ? topology::apply(now, change_, context_.loop.wall()).take() : now;
    const std::vector<const Group*> groups = TRY(owner_.groups_in(after));
    const auto ask = [&](std::size_t i, const std::function<void(Harm)>& answered) {
      const auto judge = [answered, group = *groups[i], self = shared_from_this()](const SettingsPreviews& previews) {
        answered(harm_to(group, self->change_, previews));
      };
      const Addresses live = live_nodes(context_.fleet, *groups[i]);
      is_stock_ ? preview_stock_settings(context_.links, live, change_.set, judge)
                : preview_settings(context_.links, live, settings_of(after, *groups[i]), judge);
    };
    gather<Harm>(groups.size(), ask, [self = shared_from_this()](const std::vector<Harm>& harms) {
      self->call_->settle(self->act(harms));
    });
    return {};
  }

  Outcome act(const std::vector<Harm>& harms) {
    Sentences effects = describe();
    for (const Harm& harm : harms) {
      if (!harm) return harm.error();
      if (harm->empty()) continue;
      if (!is_forced(*call_)) return Problem{409, *harm + " Use force to go ahead.", "settings"};
      effects.push_back(*harm);
    }
    if (call_->dry_run()) {
      call_->reply_effects(effects);
    } else if (unstored_.empty()) {
      store();
    } else {
      set_on_nodes();
    }
    return {};
  }

  Sentences describe() const {
    Sentences effects;
    const auto say = [&](const std::string& what) {
      effects.push_back(printable(fmt::format("Every node of {} {}.", owner_.title(), what)));
    };
    for (const auto& [name, value] : unstored_) {
      say(fmt::format("sets {}{}{}", name, names_a_secret(name) ? "" : " to " + quote(value),
                      name == "requirepass" && !is_stock_ ? "" : ", until it restarts"));
    }
    if (is_stock_) return effects;
    for (const auto& [name, value] : change_.set) say(fmt::format("sets {} to {}", name, quote(value)));
    for (const std::string& name : change_.remove) say(fmt::format("stops overriding {}", name));
    return effects;
  }

  // The first node goes alone, so a value that is refused changes nothing.
  void set_on_nodes() {
    if (nodes_.empty()) return call_->fail(node_failure(fmt::format("No node of {} answers.", owner_.title())));
    std::vector<std::string> command = settings_command("SET", unstored_);
    command.front() = "CONFIG";
    context_.links.send(nodes_[0], command, [self = shared_from_this(), command](const Reply& first) {
      if (first) return self->set_on_the_rest(command);
      self->call_->fail(is_refusal(first.error()) ? invalid("settings", cause_of(first.error()))
                                                  : node_failure(self->failure_at(0, first.error())));
    });
  }

  void set_on_the_rest(const std::vector<std::string>& command) {
    const auto ask = [&](std::size_t i, NodeLinks::OnReply answered) {
      context_.links.send(nodes_[i + 1], command, std::move(answered));
    };
    gather<Reply>(nodes_.size() - 1, ask, [self = shared_from_this()](const std::vector<Reply>& replies) {
      for (std::size_t i = 0; i < replies.size(); ++i) {
        if (!replies[i]) self->failures_.push_back(self->failure_at(i + 1, replies[i].error()));
      }
      self->store();
    });
  }

  std::string failure_at(std::size_t node, const Error& error) const {
    return fmt::format("{}: {}.", net::to_string(nodes_[node]), cause_of(error));
  }

  void store() {
    if (!stores()) return finish({});
    propose_change(context_.fleet, call_, change_, [self = shared_from_this()] {
      await_settings(self->context_, self->owner_, [self](const Sentences& failures) { self->finish(failures); });
    });
  }

  void finish(const Sentences& failures) {
    failures_.insert(failures_.end(), failures.begin(), failures.end());
    if (failures_.empty()) return then_();
    call_->fail(node_failure(fmt::format("The settings {}, but not every node has taken them. {}",
                                         stores() ? "are stored" : "were sent", fmt::join(failures_, " "))));
  }

  const Context& context_;
  CallPtr call_;
  SettingsOwner owner_;
  std::function<void()> then_;
  bool is_stock_ = false;
  Addresses nodes_;
  ChangeNodeSettings change_;
  topology::NodeSettings unstored_;  // Secrets, or a stock group's settings. CONFIG SET takes them to the nodes.
  Sentences failures_;
};

// Waits for one node. One that is down or still loading is no failure: it takes the settings before its role.
class Waiter : public std::enable_shared_from_this<Waiter> {
 public:
  Waiter(const Context& context, std::string group, net::Address node, std::function<void(std::string)> done)
      : context_(context), group_(std::move(group)), node_(std::move(node)), done_(std::move(done)) {}

  void ask() {
    const Group* group = context_.fleet.topology().groups.find(group_);
    if (group == nullptr || group->find(node_) == nullptr) return done_("");
    context_.links.send(node_, settings_command("ENFORCE", settings_of(context_.fleet.topology(), *group)),
                        [self = shared_from_this()](const Reply& reply) {
                          if (reply) return self->inspect(reply->integer == 1);
                          is_refusal(reply.error()) ? self->fail(cause_of(reply.error())) : self->done_("");
                        });
  }

 private:
  void inspect(bool has_settings) {
    context_.links.send(node_, {"INFO", "persistence"}, [self = shared_from_this(), has_settings](const Reply& info) {
      const auto says = [&](std::string_view line) { return info->text.find(line) != std::string::npos; };
      if (!info || says("\nloading:1")) return self->done_("");
      if (!has_settings) return self->again("the sentinels have not reached it");
      if (!says("\naof_starting:1")) return self->done_("");
      says("\naof_last_bgrewrite_status:err") ? self->fail("it cannot write its AOF")
                                              : self->again("it is still writing its first AOF");
    });
  }

  void again(std::string_view reason) {
    if (context_.loop.now() > deadline_) return fail(reason);
    const auto timer = std::make_shared<net::Timer>(context_.loop);
    timer->after(kPoll, [self = shared_from_this(), keep = timer] { self->ask(); });
  }

  void fail(std::string_view reason) { done_(fmt::format("{}: {}.", net::to_string(node_), reason)); }

  const Context& context_;
  std::string group_;
  net::Address node_;
  std::function<void(std::string)> done_;
  Instant deadline_ = context_.loop.now() + kTimeToApply;
};

}  // namespace

Result<std::vector<const Group*>, Problem> SettingsOwner::groups_in(const topology::Topology& topology) const {
  std::vector<const Group*> groups;
  for (const Group& each : topology.groups) {
    if (cluster.empty() ? each.name == group : each.cluster == cluster) groups.push_back(&each);
  }
  if (!groups.empty()) return groups;
  return not_found(cluster.empty() ? fmt::format("There is no group named '{}'.", printable(group))
                                   : fmt::format("There is no cluster named '{}'.", printable(cluster)));
}

bool is_particular_to_a_node(std::string_view setting) {
  constexpr std::string_view kNames[] = {
      "bind",      "dir",        "logfile",          "pidfile",          "port",
      "replicaof", "slaveof",    "replica-priority", "slave-priority",   "tls-ca-cert-dir",
      "tls-port",  "unixsocket", "host-name",        "availability-zone"};
  return std::ranges::find(kNames, setting) != std::end(kNames) || setting.find("announce") != std::string_view::npos ||
         (setting.starts_with("tls-") && setting.ends_with("-file"));
}

void read_node_settings(const Context& context, const CallPtr& call, const SettingsOwner& owner, Addresses judges,
                        std::function<Outcome(ChangeNodeSettings)> then) {
  Result<ChangeNodeSettings, Problem> given = read_change(*call, owner);
  if (!given) return call->fail(given.error());
  if (judges.empty() && !given->set.empty() && !is_forced(*call)) {
    return call->fail({409, "No node answers, so the settings cannot be checked. Use force to go ahead.", "settings"});
  }
  if (judges.empty()) return call->settle(then(given.take()));
  const net::Address judge = judges.front();
  judges.erase(judges.begin());
  const auto ask = [&](std::size_t i, NodeLinks::OnReply answered) {
    const std::size_t removals = given->remove.size();
    std::vector<std::string> command = settings_command("NORMALIZE", {});
    command.push_back(i < removals ? given->remove[i] : given->set[i - removals].name);
    if (i >= removals) command.push_back(given->set[i - removals].value);
    context.links.send(judge, std::move(command), std::move(answered));
  };
  gather<Reply>(
      given->remove.size() + given->set.size(), ask,
      [&context, call, owner, judges, then, change = *given](const std::vector<Reply>& replies) mutable {
        if (std::ranges::any_of(replies, [](const Reply& each) { return !each && !is_refusal(each.error()); })) {
          return read_node_settings(context, call, owner, judges, then);
        }
        const Outcome checked = normalize(context.fleet.topology(), change, replies);
        call->settle(checked ? then(std::move(change)) : checked);
      });
}

Outcome update_settings(const Context& context, const CallPtr& call, const SettingsOwner& owner,
                        std::function<void()> then) {
  if (call->fields().at("settings").as_object().empty()) {
    return invalid("settings", "settings must name at least one setting.");
  }
  return std::make_shared<Update>(context, call, owner, std::move(then))->begin();
}

void await_settings(const Context& context, const SettingsOwner& owner, std::function<void(Sentences)> done) {
  std::vector<std::pair<std::string, net::Address>> nodes;
  if (const auto groups = owner.groups_in(context.fleet.topology())) {
    for (const Group* group : *groups) {
      for (const net::Address& address : live_nodes(context.fleet, *group)) nodes.emplace_back(group->name, address);
    }
  }
  const auto wait = [&](std::size_t i, std::function<void(std::string)> answered) {
    std::make_shared<Waiter>(context, nodes[i].first, nodes[i].second, std::move(answered))->ask();
  };
  gather<std::string>(nodes.size(), wait, [done = std::move(done)](Sentences failures) {
    std::erase(failures, "");
    done(std::move(failures));
  });
}

}  // namespace redoubt::clusterd
