#pragma once

#include <vector>

#include "common/certs/certificate.h"
#include "common/net/address.h"

namespace redoubt::certs {

// The certificates that a TLS server shows. Nothing has vouched for them, and nothing is sent to it. It blocks.
Result<std::vector<Certificate>> fetch_shown_chain(const net::Address& server, Seconds patience);

}  // namespace redoubt::certs
