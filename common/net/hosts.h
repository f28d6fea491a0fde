// What kind of host a text names.
#pragma once

#include <span>
#include <string>

namespace redoubt::net {

// In an address that a program gives as its own, this stands for the host that its link comes from.
constexpr const char* kCallingHost = "0.0.0.0";

bool is_numeric(const std::string& host);  // An IP address, not a name.

// Of the hosts that a program listens on, written as for `bind`, the one that others should dial. kCallingHost if that
// takes a choice among the machine's addresses.
std::string host_to_offer(std::span<const std::string> bind);

}  // namespace redoubt::net
