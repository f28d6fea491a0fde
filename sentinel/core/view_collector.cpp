#include "sentinel/core/view_collector.h"

#include <algorithm>

namespace redoubt::sentinel {
namespace {

constexpr Millis kShortest{1000};  // Time for a cluster daemon to find this sentinel, and name the nodes that it knows.
constexpr Millis kPatience{3000};
constexpr Millis kCheckPeriod{50};

}  // namespace

ViewCollector::Question::Question(ViewCollector& collector, const net::Address& address)
    : channel(collector.io_, [this, &collector](const Arrival& arrival) { collector.receive(*this, arrival); }) {
  channel.dial(Dial::Kind::kNode, address);
}

ViewCollector::ViewCollector(Io& io, FleetId fleet, Done done)
    : io_(io), fleet_(std::move(fleet)), done_(std::move(done)), alarm_(io, [this] { check(); }) {
  alarm_.after(kShortest);
}

void ViewCollector::ask(const net::Address& address, bool required) {
  const auto [question, is_new] = questions_.try_emplace(address, *this, address);
  question->second.required = question->second.required || required;
  if (is_new) deadline_ = io_.now() + kPatience;
}

void ViewCollector::receive(Question& question, const Arrival& arrival) {
  if (const auto* opened = std::get_if<Opened>(&arrival)) {
    if (opened->peer.program != control::Program::kNode) return question.channel.close();
    question.channel.send(control::Ping{1});
    question.channel.send(control::RunCommand{1, {"REDOUBT", "VIEW"}});
  } else if (const auto* status = message_in<control::NodeStatus>(arrival)) {
    question.status = *status;
  } else if (const auto* reply = message_in<control::CommandReply>(arrival)) {
    take_reply(question, reply->resp);
  }
  if (question.status && question.replied) question.channel.close();
}

void ViewCollector::take_reply(Question& question, std::string_view reply) {
  const Result<std::optional<resp::Value>> value = resp::take_value(reply);
  if (!value || !*value) return;
  question.replied = (*value)->text.starts_with("ERR");  // It has no view to give.
  const Result<control::Message> message = control::decode((*value)->text);
  const auto* update = message ? std::get_if<control::ViewUpdate>(&*message) : nullptr;
  if (update == nullptr) return;
  question.replied = true;
  if (update->view.fleet != fleet_) return;
  question.view = update->view;
  Table<Group> groups = update->view.others;
  if (update->view.group) groups.put(*update->view.group);
  for (const Group& group : groups) {
    for (const Node& node : group.nodes) ask(node.address);
  }
}

void ViewCollector::check() {
  const bool waiting = std::ranges::any_of(questions_, [](const auto& entry) { return entry.second.channel.in_use(); });
  if (waiting && io_.now() < deadline_) return alarm_.after(kCheckPeriod);
  std::exchange(done_, nullptr)(reported_views());
}

Result<std::vector<ReportedView>, Refusal> ViewCollector::reported_views() const {
  std::vector<ReportedView> all;
  for (const auto& [address, question] : questions_) {
    if (question.status && !question.replied)
      return conflict("{} is too busy to say what it has seen: try again", to_string(address));
    if (question.status && question.status->fleet == fleet_) {
      all.push_back({address, *question.status, question.view});
    } else if (question.required) {
      return conflict("no node of this fleet answers at {}", to_string(address));
    }
  }
  return all;
}

}  // namespace redoubt::sentinel
