#include "sentinel/store/etcd_call.h"

#include <boost/json/serialize.hpp>

#include "sentinel/store/etcd_gateway.h"

namespace redoubt::sentinel {
namespace {

using AnswerKind = EtcdCall::Answer::Kind;

// Each attempt costs etcd a slow hash, which it finishes even if nobody waits for it any more.
constexpr Seconds kPauseAfterRefusedLogin{2};
constexpr Seconds kLoginTimeout{30};

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view each) { return text.find(each) != std::string_view::npos; });
}

// The status codes of these differ between etcd's releases, and the words do not.
bool wants_login(std::string_view failure) {
  return mentions(failure,
                  {"user name is empty", "invalid auth token", "revision of auth store is old", "header is old"});
}

std::string cause_in(const std::string& failure) {
  const etcd::Json body = etcd::parsed(std::string_view(failure).substr(std::min(failure.size(), failure.find('{'))));
  const std::string_view message = etcd::text_of(etcd::field(body, "message"));
  return message.empty() ? failure : std::string(message);
}

}  // namespace

EtcdCall::EtcdCall(Io& io, EtcdLogin& login)
    : io_(io), login_(login), channel_(io, [this](const Arrival& arrival) { on_arrival(arrival); }) {}

void EtcdCall::post(std::string member, std::string_view path, std::string body, Then then) {
  REDOUBT_CHECK(!in_use());
  member_ = std::move(member);
  path_ = path;
  body_ = std::move(body);
  then_ = std::move(then);
  step_ = Step::kFirstTry;
  send();
}

void EtcdCall::send() {
  token_sent_ = login_.token;
  channel_.post(member_ + path_, body_, false, token_sent_);
}

void EtcdCall::on_arrival(const Arrival& arrival) {
  if (const auto* body = std::get_if<Body>(&arrival)) received_ += body->bytes;
  const auto* end = std::get_if<net::Disconnect>(&arrival);
  if (end == nullptr) return;
  Answer answer{AnswerKind::kDone, std::exchange(received_, {})};
  if (end->cause != net::Disconnect::Cause::kClosed) {
    answer = {end->message.starts_with("HTTP 4") ? AnswerKind::kRefused : AnswerKind::kFailed, cause_in(end->message)};
  }
  if (step_ == Step::kLogin) return on_login(answer);
  if (answer.kind == AnswerKind::kDone) return finish(answer);
  if (wants_login(answer.text))
    return step_ == Step::kFirstTry ? log_in() : finish({AnswerKind::kRefused, answer.text});
  if (!mentions(answer.text, {"permission denied"})) return finish(answer);
  finish({AnswerKind::kDenied, fmt::format("the etcd user '{}' lacks permission: give it a role that may read and "
                                           "write the keys under etcd-prefix",
                                           login_.user)});
}

void EtcdCall::log_in() {
  if (login_.user.empty()) {
    return finish({AnswerKind::kDenied, "etcd asks for a login: set etcd-user and etcd-password-file"});
  }
  if (!login_.refusal.empty() && io_.since(login_.refused_at) < kPauseAfterRefusedLogin) {
    return finish({AnswerKind::kDenied, login_.refusal});
  }
  if (login_.token != token_sent_) return resume({});
  step_ = Step::kLogin;
  login_.waiting.push_back(this);
  if (login_.waiting.size() > 1) return;
  const etcd::JsonObject credentials{{"name", login_.user}, {"password", login_.password}};
  channel_.post(member_ + "/v3/auth/authenticate", boost::json::serialize(credentials), false, "", kLoginTimeout);
}

void EtcdCall::on_login(const Answer& answer) {
  Answer outcome;
  if (answer.kind == AnswerKind::kDone || mentions(answer.text, {"authentication is not enabled"})) {
    login_.token = etcd::text_of(etcd::field(etcd::parsed(answer.text), "token"));
    login_.refusal.clear();
  } else if (answer.kind == AnswerKind::kFailed) {
    outcome = {AnswerKind::kFailed, fmt::format("the login of user '{}' failed: {}", login_.user, answer.text)};
  } else {
    login_.refusal = fmt::format("etcd refused the login of user '{}' ({}): check etcd-user and its password",
                                 login_.user, answer.text);
    login_.refused_at = io_.now();
    outcome = {AnswerKind::kDenied, login_.refusal};
  }
  for (EtcdCall* call : std::exchange(login_.waiting, {})) call->resume(outcome);
}

void EtcdCall::resume(const Answer& login) {
  if (login.kind != AnswerKind::kDone) return finish(login);
  step_ = Step::kSecondTry;
  send();
}

}  // namespace redoubt::sentinel
