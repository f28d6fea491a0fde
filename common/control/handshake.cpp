#include "common/control/handshake.h"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "common/base/crypto.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/control/fleet_secret.h"
#include "common/net/pending_handshakes.h"
#include "common/resp/value.h"
#include "common/resp/writer.h"

namespace redoubt::control {
namespace {

using Words = std::vector<std::string_view>;

constexpr std::array<std::string_view, 3> kProgramNames = {"node", "sentinel", "clusterd"};
constexpr std::size_t kLongestWord = 128;
constexpr std::size_t kLongestStep = 4096;
constexpr std::size_t kNonceDigits = 32;
// TCP repeats an unanswered attempt to connect after a second, and then ever more seldom.
constexpr Millis kRedialPeriod{200};

Words words_of(const Greeting& greeting) {
  static const std::string protocol = std::to_string(kProtocolVersion);
  const Identity& identity = greeting.identity;
  return {protocol,
          greeting.purpose,
          kProgramNames[static_cast<std::size_t>(identity.program)],
          identity.fleet.text,
          identity.id,
          identity.run.text,
          greeting.nonce};
}

Result<Greeting> parse_greeting(resp::Argv words) {
  if (!words.empty() && parse_integer(words[0]) != kProtocolVersion) {
    return error("the link protocols differ: one side speaks version {}, and the other, of release {}, version {}",
                 escape_controls(words[0].substr(0, 20)), version(), kProtocolVersion);
  }
  const auto too_long = [](std::string_view word) { return word.size() > kLongestWord; };
  if (words.size() != 7 || std::ranges::any_of(words, too_long)) return error("malformed link greeting");
  const auto program = std::ranges::find(kProgramNames, words[2]);
  if (program == kProgramNames.end()) return error("malformed link greeting");
  return Greeting{.purpose = std::string(words[1]),
                  .identity = {.program = static_cast<Program>(program - kProgramNames.begin()),
                               .fleet = {std::string(words[3])},
                               .id = std::string(words[4]),
                               .run = {std::string(words[5])}},
                  .nonce = std::string(words[6])};
}

}  // namespace

Result<Greeting> parse_link_request(std::span<const std::string_view> request) {
  Result<Greeting> greeting = parse_greeting(request.subspan(std::min<std::size_t>(2, request.size())));
  if (!greeting) return error("ERR {}", greeting.error().message);
  return greeting;
}

struct Handshake::State {
  State(net::EventLoop& loop, bool dialling, std::string purpose, Credentials credentials, Done handler)
      : dialler(dialling),
        secrets(credentials.secret->values()),
        ours{std::move(purpose), std::move(credentials.self), random_hex(kNonceDigits)},
        done(std::move(handler)),
        timer(loop),
        redial(loop) {
    timer.after(kTimeout, [this] { fail({net::Disconnect::Cause::kFailed, "the handshake timed out"}); });
  }

  net::Connection::Handlers handlers() {
    return {.on_data = [this] { on_data(); }, .on_close = [this](const net::Disconnect& why) { fail(why); }};
  }

  // The first attempt is kept beside the latest, since a distant peer may need longer than the period.
  void dial(net::EventLoop& loop, const net::Address& address, const tls::Context* tls) {
    std::unique_ptr<net::Connection>& attempt = connection ? latest_attempt : connection;
    net::Connection::Handlers given = handlers();
    given.on_connect = [this, &attempt] {
      redial.cancel();
      connection = std::exchange(attempt, nullptr);
      latest_attempt.reset();
      Words request = words_of(ours);
      request.insert(request.begin(), {"REDOUBT", "LINK"});
      connection->write(resp::encode_request(request));
    };
    attempt = loop.dial(address, std::move(given), tls);
    if (redial.pending()) return;
    redial.every(kRedialPeriod, [this, &loop, address, tls] {
      if (connection->is_connecting() && (!latest_attempt || latest_attempt->is_connecting())) dial(loop, address, tls);
    });
  }

  std::string proof_by(bool by_dialler, const std::string& secret) const {
    const std::string transcript = (by_dialler ? "dialler" : "acceptor") +
                                   resp::encode_request(words_of(dialler ? ours : *theirs)) +
                                   resp::encode_request(words_of(dialler ? *theirs : ours));
    return hmac_hex(secret, transcript);
  }

  const std::string* secret_proved_by(const Words& proofs) const {
    if (proofs.size() > FleetSecret::kMostValues) return nullptr;
    for (const std::string& secret : secrets) {
      const std::string expected = proof_by(!dialler, secret);
      const auto matches = [&](std::string_view proof) { return same_secret(proof, expected); };
      if (std::ranges::any_of(proofs, matches)) return &secret;
    }
    return nullptr;
  }

  Status check_greeting() const {
    if (secrets.empty()) return error("no fleet secret is set: see REDOUBT_FLEET_SECRET");
    const topology::FleetId& own = ours.identity.fleet;
    const topology::FleetId& other = theirs->identity.fleet;
    if (!own.empty() && !other.empty() && own != other) return error("the two sides belong to different fleets");
    return {};
  }

  // True once the peer is proved.
  Result<bool> step(const resp::Value& value) {
    if (value.is_error()) return error("the link was refused: {}", value.text);
    Words words;
    for (const resp::Value& item : value.items) words.push_back(item.text);
    if (!theirs) {
      theirs = TRY(parse_greeting(words));
      TRY(check_greeting());
      std::vector<std::string> proofs;
      for (const std::string& secret : secrets) proofs.push_back(proof_by(true, secret));
      connection->write(resp::encode_request(Words(proofs.begin(), proofs.end())));
      return false;
    }
    const std::string* shared = secret_proved_by(words);
    if (shared == nullptr) return error("the fleet secrets differ");
    if (!dialler) connection->write(resp::encode_request({proof_by(false, *shared)}));
    return true;
  }

  void on_data() {
    ByteBuffer& input = connection->input();
    const std::string_view front = input.view().substr(0, kLongestStep);
    std::string_view rest = front;
    const Result<std::optional<resp::Value>> value = resp::take_value(rest);
    if (!value || (!*value && front.size() == kLongestStep)) return refuse("the peer does not speak the link protocol");
    if (!*value) return;
    input.consume(front.size() - rest.size());
    const Result<bool> proved = step(**value);
    if (!proved) return refuse(proved.error().message);
    if (!*proved) return;
    connection->start({});
    finish(Opened{std::move(connection), theirs->identity, ours.purpose});
  }

  void refuse(const std::string& reason) {
    if (!dialler) connection->write("-ERR " + escape_controls(reason) + "\r\n");
    fail({net::Disconnect::Cause::kFailed, reason});
  }

  // For use inside accept(), from which `done` may not be called.
  void refuse_soon(std::string_view reason) {
    connection->start({});
    timer.after(Micros(0), [this, why = std::string(reason)] { refuse(why); });
  }

  void fail(net::Disconnect why) {
    connection.reset();
    latest_attempt.reset();
    redial.cancel();
    finish(std::move(why));
  }

  void finish(Result<Opened, net::Disconnect> result) {
    timer.cancel();
    pending_place.reset();
    const Done call = std::move(done);
    call(std::move(result));
  }

  bool dialler;
  std::vector<std::string> secrets;
  Greeting ours;
  std::optional<Greeting> theirs;
  Done done;
  net::Timer timer;
  net::Timer redial;
  std::unique_ptr<net::Connection> connection;
  std::unique_ptr<net::Connection> latest_attempt;
  net::PendingHandshakes::Place pending_place;
};

Handshake::Handshake(std::unique_ptr<State> state) : state_(std::move(state)) {}
Handshake::~Handshake() = default;

std::unique_ptr<Handshake> Handshake::dial(net::EventLoop& loop, const net::Address& address, std::string_view purpose,
                                           Credentials credentials, Done done) {
  const tls::Context* tls = credentials.tls;
  auto state = std::make_unique<State>(loop, true, std::string(purpose), std::move(credentials), std::move(done));
  state->dial(loop, address, tls);
  return std::unique_ptr<Handshake>(new Handshake(std::move(state)));
}

std::unique_ptr<Handshake> Handshake::accept(net::EventLoop& loop, std::unique_ptr<net::Connection> connection,
                                             Greeting request, Credentials credentials, Done done) {
  auto state = std::make_unique<State>(loop, false, request.purpose, std::move(credentials), std::move(done));
  state->theirs = std::move(request);
  state->connection = std::move(connection);
  if (const Status acceptable = state->check_greeting()) {
    thread_local net::PendingHandshakes handshakes;  // Each loop has a thread of its own.
    state->pending_place =
        handshakes.add(state->connection->descriptor(), std::bind_front(&State::refuse_soon, state.get()));
    state->connection->start(state->handlers());
    state->connection->write(resp::encode_request(words_of(state->ours)));
  } else {
    state->refuse_soon(acceptable.error().message);
  }
  return std::unique_ptr<Handshake>(new Handshake(std::move(state)));
}

}  // namespace redoubt::control
