// The names and addresses of the machine that the program runs on.
#pragma once

#include <string>
#include <vector>

#include "common/net/address.h"

namespace redoubt::setup {

std::string machine_name();
// Those at which another machine could reach it: not loopback, and not link-local. IPv4 comes first.
std::vector<std::string> machine_addresses();
// The address from which it would reach `other`. Nothing is sent.
Result<std::string> address_toward(const net::Address& other);

}  // namespace redoubt::setup
