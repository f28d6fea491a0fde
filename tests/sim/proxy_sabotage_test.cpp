// The checks of what a proxy's clients see can fail: one test for each of the proxy's rules.
#include <gtest/gtest.h>

#include "common/base/text.h"
#include "server/engine/call.h"
#include "server/fleet/proxies/sessions.h"
#include "tests/sim/sabotage.h"

namespace redoubt::sim {
namespace {

// What a REDOUBT SESSION RESUME names.
struct Resume {
  server::SessionTable& table;
  server::SessionId id;
  std::uint64_t last_write;
  std::uint64_t answered;

  std::shared_ptr<server::Session> session() const { return table.find(id); }

  // The record then ends with the last write that the proxy knows of, whatever has run.
  void agree() const {
    if (!session()) table.open(id, "default");
    server::ReplyLog record;
    record.add_packed(last_write + 1, "");
    table.record(*session(), record);
    table.forget_through(*session(), last_write);
  }
};

void before_each_resume(server::Node& node, std::function<void(const Resume&)> tamper) {
  intercept(node, "redoubt|session", [&node, tamper = std::move(tamper)](server::Call& call, const Handler& usual) {
    if (call.argv.size() == 7) {
      const auto number = [&](std::size_t at) { return static_cast<std::uint64_t>(*parse_integer(call.argv[at])); };
      tamper({node.sessions.table(), *server::parse_session_id(call.argv[3]), number(5), number(6)});
    }
    return usual(call);
  });
}

TEST(Sabotage, ProxyRule1TheOpeningOfASessionIsReplicated) {
  expect_caught({.proxies = 1}, "closed without cause", [](Simulation& simulation) {
    simulation.fleet.network.sending.connect([](const Computer&, const net::Address&, std::string& bytes) {
      for (std::size_t at = 0; (at = bytes.find("\r\nrs:o", at)) != std::string::npos;) bytes[at + 2] = 'x';
    });
  });
}

// A replica has the last writes without their replies, as if those came after them in the stream.
TEST(Sabotage, ProxyRule2AReplyIsReplicatedWithItsWrite) {
  expect_caught({.proxies = 1}, "ran twice", on_each_run([](server::Node& node) {
                  before_each_resume(node, [](const Resume& resume) {
                    if (resume.session() && resume.session()->link == 0) resume.agree();
                  });
                }));
}

TEST(Sabotage, ProxyRule3AStoredReplyIsHeld) {
  expect_caught({.proxies = 1}, "lacks an acknowledged write", on_each_run([](server::Node& node) {
                  server::Command& session = command_of(node, "redoubt|session");
                  session.name = "client|session";  // CLIENT's replies are never held.
                  session.flags_of_call = nullptr;
                }));
}

// The reads on record get the replies that they would if they ran again.
TEST(Sabotage, ProxyRule4AReadBeforeAWriteOnRecordNeverRunsAgain) {
  expect_caught({.proxies = 1}, "which it wrote later", on_each_host([](NodeHost& host) {
                  host.wired.connect([&host](server::Node& node) {
                    before_each_resume(node, [&host](const Resume& resume) {
                      if (!resume.session() || resume.session()->replies.bytes() == 0) return;
                      server::ReplyLog fresh;
                      resume.session()->replies.for_each([&](std::uint64_t number, std::string_view stored) {
                        std::string reply(stored);
                        for (std::size_t key = 0; key < kKeys && stored.starts_with('$'); ++key) {
                          const std::string_view list = host.value_of(key_name(key));
                          const bool is_read = !list.empty() && stored.find(list.substr(0, kTokenBytes)) < 10;
                          if (is_read) reply = fmt::format("${}\r\n{}\r\n", list.size(), list);
                        }
                        fresh.add(number, reply);
                      });
                      resume.table.record(*resume.session(), fresh);
                    });
                  });
                }));
}

TEST(Sabotage, ProxyRule5RecordsStayWhenSlotsMove) {
  expect_caught(
      {.groups = 2, .clustered = true, .nodes_per_group = 2, .proxies = 1}, "ran twice",
      on_each_run([](server::Node& node) {
        const auto left = std::make_shared<std::map<server::SessionId, std::uint64_t>>();
        node.databases.context().keys_leaving.connect([&node, left](server::Db&, const server::SlotMask* some) {
          if (some == nullptr) return;
          for (const auto& [id, session] : node.sessions.table().sessions()) (*left)[id] = session->last();
        });
        before_each_resume(node, [left](const Resume& resume) {
          if ((*left)[resume.id] > resume.answered) resume.agree();
        });
      }));
}

TEST(Sabotage, ProxyRule6AClientIsClosedIfItsWriteIsLost) {
  expect_caught({.sync = false, .proxies = 1}, "does not see a write of its own", on_each_run([](server::Node& node) {
                  before_each_resume(node, [](const Resume& resume) {
                    if (!resume.session() || resume.session()->last() < resume.last_write) resume.agree();
                  });
                }));
}

}  // namespace
}  // namespace redoubt::sim
