// For tests that say each step themselves, in place of the nemesis and the random clients.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/sim/checks/health.h"
#include "tests/sim/simulation.h"

namespace redoubt::sim {

// An application's connection. A reply reads as redis-cli shows it, on one line.
class Session {
 public:
  Session(Simulation& simulation, const Host& host)
      : simulation_(simulation), client_(*new RespClient(simulation.fleet.user.loop, host.address())) {}

  void send(Words words) {
    *reply_ = std::nullopt;
    client_.send({std::move(words)}, [reply = reply_](const std::vector<resp::Value>& replies) {
      *reply = replies.empty() ? "(closed)" : show(replies.front());
    });
  }

  std::string reply(Micros patience = Seconds(10)) {
    for (const Instant deadline = simulation_.fleet.world.now() + patience;
         !*reply_ && simulation_.fleet.world.now() < deadline;) {
      if (!simulation_.run_for(Micros(100))) return simulation_.violation();
    }
    return reply_->value_or("(no reply yet)");
  }

  template <typename... Word>
  std::string run(Word... words) {
    send({words...});
    return reply();
  }

 private:
  static std::string show(const resp::Value& value) {
    if (value.is_null()) return "(nil)";
    if (value.type == resp::Value::Type::kInteger) return std::to_string(value.integer);
    if (value.type != resp::Value::Type::kArray) return value.text;
    std::vector<std::string> items;
    std::ranges::transform(value.items, std::back_inserter(items), show);
    return fmt::format("[{}]", fmt::join(items, ", "));
  }

  Simulation& simulation_;
  RespClient& client_;
  std::shared_ptr<std::optional<std::string>> reply_ = std::make_shared<std::optional<std::string>>();
};

// REDOUBT_SIM_TRACE=1 prints what happens.
inline Simulation& scripted(Scenario scenario) {
  scenario.trace = std::getenv("REDOUBT_SIM_TRACE") != nullptr;
  return Simulation::create(scenario);
}

// One group, whose operator does nothing once it is built.
class ScriptedFleet : public testing::Test {
 protected:
  void build(const Scenario& scenario) {
    simulation_ = &scripted(scenario);
    ASSERT_TRUE(simulation_->build()) << simulation_->violation();
    simulation_->person.stop();
  }
  void TearDown() override { EXPECT_EQ(simulation_->violation(), ""); }

  Fleet& fleet() { return simulation_->fleet; }
  const Group& group() { return simulation_->oracle.watch.topology().groups.front(); }
  NodeHost& primary() { return *simulation_->oracle.watch.primary_of(&group()); }
  NodeHost& replica() { return fleet().nodes[&primary() == &fleet().nodes[0] ? 1 : 0]; }
  NodeHost& other_replica() { return fleet().nodes[&primary() == &fleet().nodes[2] ? 1 : 2]; }
  Session connect(const Host& host) { return {*simulation_, host}; }
  std::uint64_t count(const std::string& kind) { return simulation_->oracle.tally[kind]; }
  bool eventually(const std::function<bool()>& condition) { return simulation_->run_until(condition); }
  bool heals() {
    return eventually([&] { return ailment_of(fleet(), simulation_->oracle.watch).empty(); });
  }
  void sever(const Host& one, const Host& other, Micros duration) {
    fleet().network.cut(one, other, duration);
    fleet().network.cut(other, one, duration);
  }
  void isolate(const Host& victim, Micros duration) {
    for (const Host* other : fleet().hosts) sever(victim, *other, duration);
  }
  int ask(const char* method, const std::string& path, const boost::json::object& body = {}) {
    std::optional<int> answer;
    simulation_->person.call(method, path, body, [&](int status, const std::string&) { answer = status; });
    eventually([&] { return answer.has_value(); });
    return answer.value_or(0);
  }

  Simulation* simulation_ = nullptr;
};

}  // namespace redoubt::sim
