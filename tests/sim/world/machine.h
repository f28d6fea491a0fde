// One process's view of a virtual computer, in the shape that the real programs take.
#pragma once

#include "common/net/machine.h"
#include "tests/sim/world/network.h"

namespace redoubt::sim {

class VirtualLoop final : public net::EventLoop, public ThreadOwner {
 public:
  VirtualLoop(World& world, VirtualNetwork& network, Computer& computer, Process& process)
      : world_(world), network_(network), computer_(computer), thread_(world.start_thread(process)) {}

  Thread& thread() const override { return thread_; }

  std::chrono::steady_clock::time_point steady() const override { return computer_.clock.steady(); }
  std::chrono::system_clock::time_point system() const override;
  BootTime since_boot() const override { return computer_.clock.since_boot(); }
  void post(Task task, net::Urgency = net::Urgency::kOrdinary) override { world_.post(thread_, std::move(task)); }
  std::unique_ptr<net::Alarm> make_alarm(net::Urgency) override;
  // No time passes while a task computes, so nothing is ever long enough to let others in.
  void poll() override {}
  void poll_urgent() override {}
  void sleep(Micros duration) override { world_.block(duration); }
  std::unique_ptr<net::Connection> dial(const net::Address& address, net::Connection::Handlers handlers,
                                        const tls::Context* = nullptr) override;
  Result<std::unique_ptr<net::Listener>> listen(const net::Address& address,
                                                net::Listener::OnAccept on_accept) override;

 private:
  World& world_;
  VirtualNetwork& network_;
  Computer& computer_;
  Thread& thread_;
};

class VirtualMachine final : private net::Threads, private Entropy {
 public:
  VirtualMachine(World& world, VirtualNetwork& network, Computer& computer)
      : process{computer.name},
        loop(world, network, computer, process),
        world_(world),
        network_(network),
        computer_(computer) {}

  net::Machine machine() { return {loop, *this, computer_.disk, *this}; }

  Process process;
  VirtualLoop loop;

 private:
  std::unique_ptr<net::Worker> start_worker(const char* name) override;
  std::unique_ptr<net::LoopThread> start_loop(const char* name) override;
  Result<PipedThread> start_reader(const char* name, std::function<void(const Source&)> work) override;
  Result<std::unique_ptr<net::Child>> fork_to_file(const File& kept, FunctionRef<Status()> work,
                                                   net::Child::OnExit on_exit) override;
  Result<PipedChild> fork_to_pipe(FunctionRef<Status(const Sink&)> work, net::Child::OnExit on_exit) override;
  const Forks& forks() const override { return forks_; }
  std::string hex(std::size_t digits) override;
  std::uint64_t seed() override { return world_.random(); }
  void stall_for_fork();

  World& world_;
  VirtualNetwork& network_;
  Computer& computer_;
  Forks forks_;
};

}  // namespace redoubt::sim
