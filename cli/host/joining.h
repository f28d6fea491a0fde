// The exchange of a join token for the fleet's secrets.
#pragma once

#include "cli/framework/local_host.h"
#include "common/setup/join_messages.h"
#include "common/setup/join_token.h"

namespace redoubt::cli {

// It may be repeated with the same token for as long as the host keeps its key.
Result<setup::Welcome, Failure> redeem_token(const setup::HostDirectory& directory, const net::Address& member,
                                             const setup::JoinToken& token, const setup::HostSettings& settings);

}  // namespace redoubt::cli
