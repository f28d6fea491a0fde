#pragma once

#include "common/net/threads.h"
#include "common/os/asio_loop.h"

namespace redoubt::os {

// Runs `work` in a forked child that keeps only the descriptor `kept`, and counts the child in `forks`.
Result<std::unique_ptr<net::Child>> fork_child(AsioLoop& loop, net::Threads::Forks& forks, int kept,
                                               FunctionRef<Status()> work, net::Child::OnExit on_exit);

}  // namespace redoubt::os
