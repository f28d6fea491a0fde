// The allocator reserves addresses in ever larger steps, and keeps them for good. Under a limit on address space that
// would leave none for slabs and threads, and a delete would make no room.
#pragma once

namespace redoubt::server {

// From now on the allocator takes small steps.
void conserve_address_space();
// Unmaps the large free stretches of the allocator and of the slabs. Only after conserve_address_space().
void return_address_space();

}  // namespace redoubt::server
