#include "sentinel/clients/client_service.h"

#include "common/base/text.h"

namespace redoubt::sentinel {
namespace {

constexpr std::size_t kLongestEcho = 128;

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

std::string full_name(const Command& command) {
  return fmt::format("{}{}{}", command.name, command.subcommand.empty() ? "" : "|", command.subcommand);
}

Result<const Command*> look_up(resp::Argv request, const CommandNames& names) {
  const std::string_view second = request.size() > 1 ? request[1] : "";
  bool has_subcommands = false;
  for (const std::span<const Command> table : {sentinel_commands(), connection_commands()}) {
    for (const Command& command : table) {
      if (!names.names(request[0], command.name)) continue;
      if (command.subcommand.empty() || equals_ignore_case(command.subcommand, second)) return &command;
      has_subcommands = true;
    }
  }
  if (has_subcommands && request.size() == 1) {
    return error("ERR wrong number of arguments for '{}' command", to_lower(request[0]));
  }
  if (has_subcommands) {
    return error("ERR unknown subcommand '{}'. Try {} HELP.", second.substr(0, kLongestEcho), to_upper(request[0]));
  }
  std::string rest;
  for (const std::string_view word : request.subspan(1)) {
    if (rest.size() < kLongestEcho) rest += fmt::format("'{}' ", word.substr(0, kLongestEcho));
  }
  return error("ERR unknown command '{}', with args beginning with: {}", request[0].substr(0, kLongestEcho), rest);
}

}  // namespace

std::string error_text(const Refusal& refusal) {
  return (refusal.kind == Refusal::Kind::kUnavailable ? "NOQUORUM " : "ERR ") + refusal.reason;
}

Status write_help(const Call& call, std::string_view name) {
  const resp::Writer::Mark mark = call.reply.mark();
  std::size_t lines = 0;
  for (const std::span<const Command> table : {sentinel_commands(), connection_commands()}) {
    for (const Command& command : table) {
      if (command.name != name) continue;
      call.reply.simple(fmt::format("{} {} {}", to_upper(name), to_upper(command.subcommand), command.usage));
      ++lines;
    }
  }
  call.reply.array_at(mark, lines);
  return {};
}

Store::Done Call::defer(std::function<void(resp::Writer&, const control::Outcome&)> answer) const {
  session.waiting = true;
  return [weak = std::weak_ptr(service.sessions().at(session.id)), answer](const control::Outcome& outcome) {
    const std::shared_ptr<Session> waiter = weak.lock();
    if (!waiter) return;
    const resp::Writer::Mark mark = waiter->reply.mark();
    if (answer) {
      answer(waiter->reply, outcome);
    } else {
      outcome.refusal ? waiter->reply.error(error_text(*outcome.refusal)) : waiter->reply.ok();
    }
    if (waiter->muted) waiter->reply.rewind(mark);
    waiter->waiting = false;
    waiter->wake();
  };
}

ClientService::ClientService(Sentinel& sentinel, Facts facts)
    : sentinel_(sentinel), facts_(std::move(facts)), started_(sentinel.io().now()) {
  if (facts_.user_file) facts_.users = or_throw(facts_.user_file->read());
  load_users();
  sentinel_.on_state = [this](const State&) { routes_.on_change(); };
  sentinel_.on_key = [this](const control::Entry& entry) {
    if (entry.name.starts_with(user_key(""))) load_users();
  };
}

void ClientService::declare_users(Users users) {
  facts_.users = std::move(users);
  load_users();
}

void ClientService::load_users() {
  users_ = facts_.users;
  const std::string prefix = user_key("");
  for (const control::Entry& entry : sentinel_.store().entries_under(prefix)) {
    const std::string name = entry.name.substr(prefix.size());
    User user(facts_.all_channels);
    if (const auto rules = split_words(entry.value); rules && user.apply(*rules)) users_[name] = user;
    if (entry.value.empty() && name != "default") users_.erase(name);
  }
  for (const auto& [id, session] : sessions_) {
    if (session->user.empty() || users_.contains(session->user)) continue;
    session->user.clear();
    session->closing = true;
    session->wake();
  }
}

std::shared_ptr<Session> ClientService::open(net::Address remote) {
  const auto session = std::make_shared<Session>();
  session->id = ++last_id_;
  session->remote = std::move(remote);
  session->opened = sentinel_.io().now();
  if (users_.at("default").needs_no_password()) session->user = "default";
  return sessions_[session->id] = session;
}

void ClientService::execute(Session& session, resp::Argv request) {
  ++commands_;
  session.muted = session.replies != Session::Replies::kOn;
  if (session.replies == Session::Replies::kSkipNext) session.replies = Session::Replies::kOn;
  const resp::Writer::Mark mark = session.reply.mark();
  if (const Status ran = dispatch(session, request); !ran) session.reply.error(ran.error().message);
  if (session.muted) session.reply.rewind(mark);
  if (session.tracking && !equals_ignore_case(request[0], "client")) session.tracking->caching_said = false;
}

Status ClientService::dispatch(Session& session, resp::Argv request) {
  if (facts_.protected_mode && users_.at("default").needs_no_password() && !net::is_loopback(session.remote)) {
    session.closing = true;
    return error(
        "DENIED This sentinel is in protected mode: it has no password, so it serves only loopback clients. "
        "Set requirepass, or start it with --protected-mode no.");
  }
  // A browser that was tricked into posting here must not get as far as its body.
  if (equals_ignore_case(request[0], "post") || equals_ignore_case(request[0], "host:")) {
    session.closing = true;
    return {};
  }
  const Command& command = *TRY(look_up(request, facts_.command_names));
  const resp::Argv arguments = request.subspan(command.subcommand.empty() ? 1 : 2);
  if (arguments.size() < command.least || arguments.size() > command.most) {
    return error("ERR wrong number of arguments for '{}' command", full_name(command));
  }
  if (!is_one_of(command.name, {"auth", "hello", "quit"})) {
    if (session.user.empty()) return error("NOAUTH Authentication required.");
    if (!users_.at(session.user).may_run(command.name, command.subcommand, command.categories)) {
      return error("NOPERM User {} has no permissions to run the '{}' command", session.user, full_name(command));
    }
  }
  if (session.subscriptions() > 0 && !session.reply.resp3() && !command.name.ends_with("subscribe") &&
      !is_one_of(command.name, {"ping", "quit"})) {
    return error(
        "ERR Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in "
        "this context",
        full_name(command));
  }
  return command.run({*this, sentinel_, session, arguments, session.reply});
}

void ClientService::publish(std::string_view channel, std::string_view payload) {
  for (const auto& [id, session] : sessions_) {
    if (session->subscriptions() == 0) continue;
    const auto push = [&](std::initializer_list<std::string_view> words) {
      session->reply.push(words.size());
      for (const std::string_view word : words) session->reply.bulk(word);
      session->wake();
    };
    if (session->channels.contains(std::string(channel))) push({"message", channel, payload});
    for (const std::string& pattern : session->patterns) {
      if (glob_match(pattern, channel)) push({"pmessage", pattern, channel, payload});
    }
  }
}

}  // namespace redoubt::sentinel
