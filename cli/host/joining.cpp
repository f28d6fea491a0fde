#include "cli/host/joining.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "cli/framework/api.h"
#include "cli/framework/tls.h"
#include "common/base/crypto.h"
#include "common/certs/pem_files.h"
#include "common/certs/shown_chain.h"
#include "common/setup/install_file.h"

namespace redoubt::cli {
namespace {

constexpr Seconds kConnectTime{5};

Result<certs::Certificate, Failure> find_authority(const net::Address& member, const setup::JoinToken& token) {
  const Result<std::vector<certs::Certificate>> chain = certs::fetch_shown_chain(member, kConnectTime);
  if (!chain) {
    return Failure(Exit::kUnavailable, fmt::format("cannot reach {}: {}. The token works at any host of the fleet",
                                                   to_string(member), chain.error().message));
  }
  for (const certs::Certificate& shown : *chain) {
    if (shown.key_digest() == token.authority && shown.is_signed_by(shown)) return shown;
  }
  return Failure(Exit::kForbidden, fmt::format("{} is not of the fleet that made this token, so it was not sent there",
                                               to_string(member)));
}

}  // namespace

Result<setup::Welcome, Failure> redeem_token(const setup::HostDirectory& directory, const net::Address& member,
                                             const setup::JoinToken& token, const setup::HostSettings& settings) {
  // Anyone can show the authority's certificate. The second connection checks that it vouches for the server.
  const certs::Certificate authority = TRY(find_authority(member, token));
  if (const Status saved = setup::install_file(directory.authority(), authority.pem(), 0644); !saved) {
    return Failure(saved.error());
  }
  const Result<certs::Key> key = certs::load<certs::Key>(directory.key());
  if (!key) return Failure(key.error());
  const setup::JoinRequest request{to_string(token), hmac_hex(key->pem(), token.secret), settings.name,
                                   settings.address};
  const Api door("https://" + to_string(member), "", TRY(trust_only(directory.authority())), /*prefix=*/"");
  const json::value reply =
      TRY(door.send({"POST", std::string(setup::kJoinPath), json::parse(encode(request)).as_object()}));
  Result<setup::Welcome> welcome = setup::decode_welcome(json::serialize(reply));
  if (!welcome) return Failure(welcome.error());
  return welcome.take();
}

}  // namespace redoubt::cli
