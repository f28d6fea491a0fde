// What passes between `redoubt host join` and a cluster daemon, over TLS that the token's authority vouches for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/setup/host_directory.h"

namespace redoubt::setup {

// What a new host sends with its token.
struct JoinRequest {
  std::string token;
  std::string claim;  // Only that host can send the same one again.
  std::string host;
  std::string address;
};
REDOUBT_RECORD(JoinRequest, token, claim, host, address)

// What it is given.
struct Welcome {
  std::string authority;
  std::string authority_key;
  std::vector<std::string> fleet_secrets;
  std::string login;
  std::vector<net::Address> sentinels;
  HostSettings inviter;
  std::string proxy_password;
};
REDOUBT_RECORD(Welcome, authority, authority_key, fleet_secrets, login, sentinels, inviter, proxy_password)

constexpr std::string_view kJoinPath = "/join";

std::string encode(const JoinRequest& request);
std::string encode(const Welcome& welcome);
Result<JoinRequest> decode_join_request(std::string_view text);
Result<Welcome> decode_welcome(std::string_view text);

}  // namespace redoubt::setup
