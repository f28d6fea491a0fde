#pragma once

namespace redoubt::server {

// Makes a failed allocation leave its cause in the log, and counts what TLS allocates as buffers.
// Call it first: OpenSSL takes no new allocator once it has been used.
void install_allocation_hooks();

}  // namespace redoubt::server
