#include "clusterd/setup/admission.h"

#include "clusterd/access/audit.h"
#include "clusterd/fleet/fleet.h"
#include "common/base/log.h"
#include "common/base/random.h"
#include "common/certs/pem_files.h"
#include "common/config/command_line.h"
#include "common/control/fleet_secret.h"

namespace redoubt::clusterd {
namespace {

constexpr Millis kUsualValidity = std::chrono::hours(1);
constexpr std::size_t kLongestJoinRequest = 4096;

Problem admits_nobody() {
  return conflict("This daemon's host was not set up by `redoubt host init` or `join`, so it cannot admit another.");
}

Problem cannot_admit(const Error& why) {
  return {500, fmt::format("This host cannot admit another: {}.", why.message)};
}

}  // namespace

Admission::Admission(Fleet& fleet, Audit& audit, const control::FleetSecret& secret,
                     std::optional<setup::HostDirectory> directory)
    : fleet_(fleet),
      audit_(audit),
      secret_(secret),
      directory_(std::move(directory)),
      invitations_(fleet.clock(), fleet) {}

void Admission::add_routes(RouteTable& routes) {
  using namespace schema;
  routes.add({.method = "POST",
              .path = "/invitations",
              .id = "inviteHost",
              .summary = "Make a token with which one host can join the fleet.",
              .role = Role::kAdmin,
              .body = object({optional("valid_for_ms", integer(1, setup::JoinToken::kLongestValidity.count()),
                                       "An hour by default.")}),
              .status = 201,
              .reply = object({{"id", text(), "The actor under which its use is audited."},
                               {"token", text(), "The secret. It is shown this once."},
                               {"address", text(), "Of this host. Any other host of the fleet takes the token too."},
                               {"expires_at", integer()}}),
              .secret_reply = true,
              .handler = [this](const CallPtr& call) { return invite(call); }});
}

Outcome Admission::invite(const CallPtr& call) {
  if (!directory_) return admits_nobody();
  const Result<setup::HostRecord> record = load_record(*directory_);
  if (!record) return cannot_admit(record.error());
  const Result<certs::Authority> authority = certs::load_authority(directory_->tls());
  if (!authority) return cannot_admit(authority.error());
  const setup::JoinToken token{authority->certificate.key_digest(), random_hex(setup::JoinToken::kSecretDigits)};
  const UnixMillis end = fleet_.clock().wall() + Millis(call->integer("valid_for_ms").value_or(kUsualValidity.count()));
  const json::object reply{{"id", invitation_id(to_string(token))},
                           {"token", to_string(token)},
                           {"address", record->settings.address},
                           {"expires_at", count_of(end)}};
  invitations_.add(token, end,
                   [call, reply](const Outcome& added) { added ? call->reply(reply) : call->fail(added.error()); });
  return {};
}

void Admission::serve_join(http::Request request, const std::shared_ptr<http::Responder>& responder) {
  if (const Outcome begun = join(std::move(request), responder); !begun) responder->respond(to_response(begun.error()));
}

Outcome Admission::join(http::Request request, const std::shared_ptr<http::Responder>& responder) {
  if (!directory_) return admits_nobody();
  if (!limit_.allows(request.remote.host, "", fleet_.clock().now())) {
    return Problem{429, "This host has sent too many wrong join tokens. Try again in a minute."};
  }
  const Result<setup::JoinRequest> asked =
      request.body.size() > kLongestJoinRequest ? Error{} : setup::decode_join_request(request.body);
  if (!asked || asked->claim.empty()) return Problem{400, "This is not a request of `redoubt host join`."};
  if (!fleet_.known() || fleet_.stale()) return unavailable("The sentinels have no quorum, so no host can join now.");
  // Made first, so that a token is not spent on a host that cannot be answered.
  const Result<setup::Welcome> welcome = make_welcome();
  const Outcome objection = welcome ? check_name_is_free(*asked) : cannot_admit(welcome.error());

  const auto finish = [this](Call& call, const http::Response& response) {
    const auto send = [responder = call.responder(), response] { responder->respond(response); };
    response.status == 200 ? audit_.record(call, response.status, send) : send();
  };
  Call::Input input{.request = std::move(request),
                    .actor = {invitation_id(asked->token), Role::kAdmin},
                    .fields = {{"host", printable(asked->host)}, {"address", printable(asked->address)}}};
  const auto call = std::make_shared<Call>(join_route_, std::move(input), responder, finish);
  invitations_.claim(*asked, objection, [this, call, welcome](const Outcome& claimed) {
    if (claimed) return call->respond({200, {{"Content-Type", "application/json"}}, encode(*welcome)});
    const std::string& client = call->request().remote.host;
    if (claimed.error().status == 401) limit_.note_failure(client, fleet_.clock().now());
    log::warn("Refused to let {} join: {}", client, claimed.error().detail);
    call->fail(claimed.error());
  });
  return {};
}

Result<setup::Welcome> Admission::make_welcome() const {
  const certs::Authority authority = TRY(certs::load_authority(directory_->tls()));
  const std::string login = TRY(read_file(directory_->login()));
  const setup::HostRecord record = TRY(load_record(*directory_));
  setup::Welcome welcome{
      authority.certificate.pem(), authority.key.pem(), secret_.values(), login, {}, record.settings};
  welcome.proxy_password = TRY(config::read_secret("", directory_->proxy_password()));
  for (const topology::Voter& voter : fleet_.topology().voters) welcome.sentinels.push_back(voter.address);
  for (const control::ObservedSentinel& standby : fleet_.observations().standbys) {
    if (standby.reachable) welcome.sentinels.push_back(standby.address);
  }
  return welcome;
}

// Two machines of one name would count as one. A machine may take the name of one that is down, to replace it.
Outcome Admission::check_name_is_free(const setup::JoinRequest& request) const {
  for (const auto* sentinels : {&fleet_.observations().sentinels, &fleet_.observations().standbys}) {
    for (const control::ObservedSentinel& seen : *sentinels) {
      if (seen.reachable && seen.address.host != request.address &&
          topology::host_of(seen.site, seen.address) == request.host) {
        return conflict(fmt::format("The host at {} is already named {}. Give this one another with --host-name.",
                                    seen.address.host, request.host));
      }
    }
  }
  return {};
}

}  // namespace redoubt::clusterd
