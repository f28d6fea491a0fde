#pragma once

namespace redoubt::server {

// The allocator reserves addresses in ever larger steps, and keeps them for good. From this call on it takes small
// steps and unmaps large free stretches, so that under a limit on address space a delete makes room.
void conserve_address_space();

}  // namespace redoubt::server
