#include "clusterd/setup/invitations.h"

#include <algorithm>

#include "common/base/crypto.h"

namespace redoubt::clusterd {
namespace {

constexpr std::size_t kMostInvitations = 1000;

Problem bad_token(std::string_view why) {
  return {401, fmt::format("This join token {}. Get another with `redoubt host invite` on a host of the fleet.", why)};
}

bool has_expired(const json::value& invitation, UnixMillis now) {
  return unix_millis(invitation.at("expires_at").as_int64()) <= now;
}

}  // namespace

std::string invitation_id(std::string_view token) { return "invitation-" + sha256_hex(token).substr(0, 8); }

void Invitations::add(const setup::JoinToken& token, UnixMillis expires_at, SharedList::Done done) {
  const json::object added{{"hash", sha256_hex(to_string(token))}, {"expires_at", count_of(expires_at)}};
  const auto append = [added, now = clock_.wall()](json::array& invitations) -> Outcome {
    json::array kept;
    for (const json::value& each : invitations) {
      if (!has_expired(each, now)) kept.push_back(each);
    }
    if (kept.size() >= kMostInvitations) {
      return conflict(fmt::format("A fleet has at most {} join tokens that have not expired.", kMostInvitations));
    }
    kept.push_back(added);
    invitations = std::move(kept);
    return {};
  };
  list_.update(append, std::move(done));
}

void Invitations::claim(const setup::JoinRequest& request, Outcome objection, SharedList::Done done) {
  const auto take = [this, request, objection](json::array& invitations) -> Outcome {
    const std::string hash = sha256_hex(request.token);
    const std::string claim = sha256_hex(request.claim);
    json::value* found = std::ranges::find_if(
        invitations, [&](const json::value& each) { return same_secret(each.at("hash").as_string(), hash); });
    if (found == invitations.end()) return bad_token("is unknown, or has expired");
    if (has_expired(*found, clock_.wall())) return bad_token("has expired");
    json::object& invitation = found->as_object();
    if (invitation.contains("claim") && !same_secret(invitation.at("claim").as_string(), claim)) {
      return bad_token(fmt::format("has been used, by host {}", std::string_view(invitation.at("host").as_string())));
    }
    if (!objection) return objection;
    invitation["claim"] = claim;
    invitation["host"] = printable(request.host);
    return {};
  };
  list_.update(take, std::move(done));
}

}  // namespace redoubt::clusterd
