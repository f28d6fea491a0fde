#include "clusterd/sources/round.h"

#include <map>
#include <utility>

#include "clusterd/api/json.h"

namespace redoubt::clusterd::sources {

struct Round::State {
  explicit State(net::EventLoop& loop) : deadline(loop) {}

  void end() {
    deadline.cancel();
    for (const auto& [id, handler] : std::exchange(waiting, {})) handler(error("it does not answer"));
    if (done) std::exchange(done, nullptr)();
  }

  std::map<std::size_t, NodeLinks::OnReply> waiting;
  std::size_t asked = 0;
  std::function<void()> done;
  net::Timer deadline;
};

void Services::later(Millis delay, std::function<void()> task) const {
  fleet.await([] { return false; }, delay, [task = std::move(task)](bool) { task(); });
}

Round::Round(const Services& services) : services_(services), state_(std::make_shared<State>(services.loop)) {}

void Round::ask(const Server& server, Words words, NodeLinks::OnReply on_reply, std::int64_t database) {
  const std::size_t id = state_->asked++;
  state_->waiting.emplace(id, on_reply ? std::move(on_reply) : [](const Reply&) {});
  NodeLinks::OnReply pass_on = [state = state_, id](Reply reply) {
    const auto handler = state->waiting.extract(id);
    if (!handler) return;
    handler.mapped()(reply ? std::move(reply) : Reply(Error{printable(reply.error().message)}));
    if (state->waiting.empty()) state->end();
  };
  if (!server.login) return services_.links.send(server.address, std::move(words), std::move(pass_on), database);
  services_.links.send_outside(server.address, *server.login, std::move(words), std::move(pass_on), database);
}

void Round::read_info(const Server& server, Result<ServerInfo>& into, std::string section) {
  ask(server, {"INFO", std::move(section)}, [&into](const Reply& reply) {
    into = reply ? Result<ServerInfo>(parse_server_info(reply->text)) : reply.error();
  });
}

void Round::read_setting(const Server& server, std::string name, std::function<void(Result<std::string>)> on_value) {
  ask(server, {"CONFIG", "GET", name}, [name, on_value = std::move(on_value)](const Reply& reply) {
    if (!reply) return on_value(reply.error());
    on_value(reply->items.size() == 2 ? Result<std::string>(reply->items[1].text)
                                      : error("it lacks the setting {}", name));
  });
}

void Round::order(const Server& server, Words words, Status& outcome) {
  ask(server, std::move(words), [&outcome, address = server.address](const Reply& reply) {
    if (!reply && outcome) outcome = error("{}: {}", to_string(address), reply.error().message);
  });
}

void Round::finish(std::function<void()> done, Millis patience) {
  if (state_->waiting.empty()) return services_.later(Millis(0), std::move(done));
  state_->done = std::move(done);
  state_->deadline.after(patience, [weak = std::weak_ptr(state_)] {
    if (const auto state = weak.lock()) state->end();
  });
}

std::string field_in(const resp::Value& pairs, std::string_view name) {
  for (std::size_t i = 0; i + 1 < pairs.items.size(); i += 2) {
    if (pairs.items[i].text == name) return pairs.items[i + 1].text;
  }
  return "";
}

bool is_forbidden(const Error& failure) {
  return failure.message.starts_with("NOPERM") || failure.message.starts_with("ERR unknown");
}

}  // namespace redoubt::clusterd::sources
