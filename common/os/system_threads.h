// Real threads, and real forks.
#pragma once

#include "common/net/machine.h"
#include "common/os/asio_loop.h"

namespace redoubt::os {

std::unique_ptr<net::Worker> start_worker(const char* name);

class SystemThreads final : public net::Threads {
 public:
  explicit SystemThreads(AsioLoop& loop) : loop_(loop) {}

  std::unique_ptr<net::Worker> start_worker(const char* name) override { return os::start_worker(name); }
  std::unique_ptr<net::LoopThread> start_loop(const char* name) override;
  Result<PipedThread> start_reader(const char* name, std::function<void(const Source&)> work) override;
  Result<std::unique_ptr<net::Child>> fork_to_file(const File& kept, FunctionRef<Status()> work,
                                                   net::Child::OnExit on_exit) override;
  Result<PipedChild> fork_to_pipe(FunctionRef<Status(const Sink&)> work, net::Child::OnExit on_exit) override;
  const Forks& forks() const override { return forks_; }

 private:
  Result<std::unique_ptr<net::Child>> fork_keeping(int descriptor, FunctionRef<Status()> work,
                                                   net::Child::OnExit on_exit);

  AsioLoop& loop_;
  Forks forks_;
};

// What each daemon runs on. Making one has the process ignore SIGHUP, as Redis does.
struct LocalMachine {
  LocalMachine();

  AsioLoop loop;
  SystemThreads threads{loop};
  net::Machine machine{loop, threads, local_disk(), system_entropy()};
};

}  // namespace redoubt::os
