// The process's limit on open files, and the part of it that clients may not use.
#pragma once

#include <cstddef>

namespace redoubt::net {

// To the hard limit, since the usual soft one is 1,024.
void raise_descriptor_limit();

// How many descriptors are kept for the fleet's links and for files.
std::size_t reserved_descriptors();
// Descriptors below this number may serve clients. The kernel gives out the lowest free number, so one at or above it
// means that only the reserve is left. `links` are kept on top of the usual reserve.
int descriptors_for_clients(std::size_t links = 0);

}  // namespace redoubt::net
