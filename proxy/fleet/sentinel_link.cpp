#include "proxy/fleet/sentinel_link.h"

#include <utility>

#include "common/base/text.h"
#include "common/resp/writer.h"

namespace redoubt::proxy {
namespace {

constexpr Seconds kSentinelSilence{3};  // A sentinel answers each second.
constexpr Millis kSentinelRetryDelay{250};
constexpr std::size_t kLongestSentinelReply = 64 << 20;
constexpr std::size_t kLongestRefusalShown = 400;

}  // namespace

SentinelLink::SentinelLink(net::EventLoop& loop, const Settings& settings, const RouteChoice& choice,
                           net::Address address, bool configured, std::function<void()> on_report)
    : loop_(loop),
      settings_(settings),
      choice_(choice),
      on_report_(std::move(on_report)),
      report_{.address = std::move(address), .configured = configured},
      timer_(loop) {
  dial();
}

void SentinelLink::dial() {
  const auto on_close = [this](const net::Disconnect& why) {
    const std::string address = to_string(report_.address);
    if (why.cause != net::Disconnect::Cause::kTls) return hang_up(fmt::format("{}: {}", address, why.message), false);
    hang_up(fmt::format("TLS with the sentinel at {} failed: {}", address, why.message), true);
  };
  connection_ = loop_.dial(report_.address, {.on_data = [this] { on_data(); }, .on_close = on_close}, settings_.tls);
  logging_in_ = !settings_.password.empty() || !settings_.user.empty();
  if (logging_in_) {
    const std::string_view user = settings_.user.empty() ? std::string_view("default") : settings_.user;
    connection_->write(resp::encode_request({"AUTH", user, settings_.password}));
  }
  ask();
}

void SentinelLink::ask() {
  asked_for_ = choice_.followed();
  // With no digest the answer comes at once.
  const std::string_view digest = choice_.is_relevant(report_) ? std::string_view(digest_) : "";
  connection_->write(resp::encode_request({"SENTINEL", "ROUTES", settings_.name, digest, asked_for_}));
  expect_data();
}

void SentinelLink::expect_data() {
  timer_.after(kSentinelSilence, [this] { hang_up(to_string(report_.address) + " is silent", false); });
}

void SentinelLink::on_data() {
  expect_data();
  while (connection_) {
    const Result<std::optional<resp::Value>> reply = resp::take_value(connection_->input());
    if (!reply || connection_->input().size() > kLongestSentinelReply) {
      return hang_up(fmt::format("what answers at {} is not a sentinel", to_string(report_.address)), true);
    }
    if (!reply->has_value()) return;
    on_reply(**reply);
  }
}

void SentinelLink::on_reply(const resp::Value& reply) {
  const bool is_login = std::exchange(logging_in_, false);
  if (reply.is_error()) {
    // The name may yet be given to a group, which needs no new connection.
    if (is_login || !reply.text.starts_with("ERR")) return hang_up(explain(reply.text), true);
    timer_.after(kSentinelRetryDelay, [this] { ask(); });
    return note_trouble(explain(reply.text), true);
  }
  if (is_login) return;
  if (const Status taken = take_routes(reply); !taken) {
    return hang_up(fmt::format("the sentinel at {} gave routes that cannot be read: {}", to_string(report_.address),
                               taken.error().message),
                   true);
  }
  on_report_();
  ask();
}

Status SentinelLink::take_routes(const resp::Value& reply) {
  if (reply.items.size() < 4 || reply.items[1].integer <= 0) return error("the reply has the wrong form");
  const resp::Value& digest = reply.items[2];
  if (const resp::Value& json = reply.items[3]; !json.is_null()) {
    report_.routes = TRY(tunnel::decode_routes(json.text));
    digest_ = digest.text;
  } else if (!report_.routes || digest.text != digest_) {
    return error("the reply lacks them");
  }
  report_.sentinel = reply.items[0].text;
  report_.version = static_cast<std::uint64_t>(reply.items[1].integer);
  report_.asked_for = asked_for_;
  report_.trouble.clear();
  return {};
}

std::string SentinelLink::explain(std::string_view refusal) const {
  const std::string who = "the sentinel at " + to_string(report_.address);
  if (refusal.starts_with("NOAUTH")) return who + " needs a password: set sentinel-pass";
  if (refusal.starts_with("WRONGPASS"))
    return who + " says that the user or password is wrong: check sentinel-user and sentinel-pass";
  if (refusal.starts_with("NOPERM"))
    return who + " does not let this user run SENTINEL ROUTES: give it +sentinel|routes";
  if (to_lower(refusal).starts_with("err unknown subcommand")) {
    return who + " lacks SENTINEL ROUTES: it is of release 0.1.0, or is not Redoubt's";
  }
  if (refusal.starts_with("ERR unknown command"))
    return fmt::format("what answers at {} is not a sentinel", to_string(report_.address));
  if (refusal.starts_with("ERR ")) refusal.remove_prefix(4);
  return fmt::format("{} says: {}", who, escape_controls(refusal.substr(0, kLongestRefusalShown)));
}

void SentinelLink::note_trouble(std::string trouble, bool answers) {
  report_.routes.reset();
  report_.trouble = std::move(trouble);
  report_.answers = answers;
  on_report_();
}

void SentinelLink::hang_up(std::string trouble, bool answers) {
  connection_.reset();
  timer_.after(kSentinelRetryDelay, [this] { dial(); });
  note_trouble(std::move(trouble), answers);
}

}  // namespace redoubt::proxy
