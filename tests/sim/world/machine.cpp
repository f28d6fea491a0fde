#include "tests/sim/world/machine.h"

namespace redoubt::sim {
namespace {

constexpr Seconds kWallAtStart{1'800'000'000};
constexpr Millis kLongestChild{30};

class VirtualAlarm final : public net::Alarm {
 public:
  VirtualAlarm(World& world, VirtualLoop& loop, const VirtualClock& clock)
      : world_(world), loop_(loop), clock_(clock) {}

  void set(Instant deadline, Task task) override {
    task_ = std::make_shared<Task>(std::move(task));
    await(deadline);
  }

  void clear() override { task_.reset(); }

 private:
  // The clock may slow down or stop meanwhile.
  void await(Instant deadline) {
    world_.after(clock_.time_until(deadline), [this, deadline, weak = std::weak_ptr(task_)] {
      if (weak.expired()) return;
      clock_.steady() < deadline ? await(deadline) : loop_.post(std::exchange(*task_, nullptr));
    });
  }

  World& world_;
  VirtualLoop& loop_;
  const VirtualClock& clock_;
  std::shared_ptr<Task> task_;
};

class VirtualWorker final : public net::Worker {
 public:
  VirtualWorker(World& world, Process& process) : world_(world), thread_(world.start_thread(process)) {}
  ~VirtualWorker() override {
    while (thread_.active) world_.block(Millis(1));
  }

  void post(Task task) override { world_.post(thread_, std::move(task)); }

 private:
  World& world_;
  Thread& thread_;
};

class VirtualLoopThread final : public net::LoopThread {
 public:
  VirtualLoopThread(World& world, VirtualNetwork& network, Computer& computer, Process& process)
      : world_(world), loop_(world, network, computer, process) {}

  net::EventLoop& loop() override { return loop_; }
  void stop() override { world_.fail("a loop's thread was stopped, which is not simulated"); }

 private:
  World& world_;
  VirtualLoop loop_;
};

// Its work was done at the fork. It only takes its time to say so.
class VirtualChild final : public net::Child {
 public:
  VirtualChild(VirtualLoop& loop, net::Threads::Forks& forks, Status outcome, OnExit on_exit)
      : forks_(forks), outcome_(std::move(outcome)), on_exit_(std::move(on_exit)), timer_(loop) {
    ++forks.running;
    ++forks.total;
  }
  ~VirtualChild() override { forks_.running -= on_exit_ ? 1 : 0; }

  void exit_after(Micros delay) {
    timer_.after(delay, [this] {
      --forks_.running;
      output.reset();
      std::exchange(on_exit_, nullptr)(Status(outcome_));
    });
  }

  std::unique_ptr<net::Connection> output;

 private:
  net::Threads::Forks& forks_;
  Status outcome_;
  OnExit on_exit_;
  net::Timer timer_;
};

// The pipe's far end lives on a thread of its own, which wakes the reader.
struct PipeReader {
  Result<std::size_t> read(std::span<char> room) {
    while (pipe->input().empty() && !ended) {
      waiting = true;
      world.wait();
    }
    const std::size_t count = pipe->input().view().copy(room.data(), room.size());
    pipe->input().consume(count);
    return count;
  }

  void wake() {
    if (std::exchange(waiting, false)) world.wake(thread);
  }

  World& world;
  Thread& thread;
  std::unique_ptr<net::Connection> pipe;
  bool ended = false;
  bool waiting = false;
};

}  // namespace

std::chrono::system_clock::time_point VirtualLoop::system() const {
  return std::chrono::system_clock::time_point(kWallAtStart + world_.now().time_since_epoch() +
                                               computer_.clock.wall_skew);
}

std::unique_ptr<net::Alarm> VirtualLoop::make_alarm(net::Urgency) {
  return std::make_unique<VirtualAlarm>(world_, *this, computer_.clock);
}

std::unique_ptr<net::Connection> VirtualLoop::dial(const net::Address& address, net::Connection::Handlers handlers,
                                                   const tls::Context*) {
  return network_.dial(computer_, thread_, address, std::move(handlers));
}

Result<std::unique_ptr<net::Listener>> VirtualLoop::listen(const net::Address& address,
                                                           net::Listener::OnAccept on_accept) {
  return network_.listen(computer_, thread_, address.port, std::move(on_accept));
}

std::unique_ptr<net::Worker> VirtualMachine::start_worker(const char*) {
  return std::make_unique<VirtualWorker>(world_, process);
}

std::unique_ptr<net::LoopThread> VirtualMachine::start_loop(const char*) {
  return std::make_unique<VirtualLoopThread>(world_, network_, computer_, process);
}

Result<net::Threads::PipedThread> VirtualMachine::start_reader(const char*, std::function<void(const Source&)> work) {
  VirtualNetwork::Pipe pipe = network_.open_pipe(computer_, loop.thread(), world_.start_thread(process));
  const auto reader = std::make_shared<PipeReader>(world_, world_.start_thread(process), std::move(pipe.second));
  reader->pipe->start({.on_data = [self = reader.get()] { self->wake(); },
                       .on_close =
                           [self = reader.get()](const net::Disconnect&) {
                             self->ended = true;
                             self->wake();
                           }});
  world_.post(reader->thread, [reader, work = std::move(work)] {
    work(std::bind_front(&PipeReader::read, reader.get()));
    reader->pipe.reset();
  });
  const auto join = [&world = world_, reader](void*) {
    while (reader->pipe) world.block(Micros(100));
  };
  return PipedThread{std::shared_ptr<void>(nullptr, join), std::move(pipe.first)};
}

void VirtualMachine::stall_for_fork() {
  forking(true);
  process.paused_until = std::max(process.paused_until, world_.now() + world_.up_to(computer_.longest_fork));
  world_.block(process.paused_until - world_.now());
  forking(false);
}

Result<std::unique_ptr<net::Child>> VirtualMachine::fork_to_file(const File&, FunctionRef<Status()> work,
                                                                 net::Child::OnExit on_exit) {
  stall_for_fork();
  Status outcome;
  world_.instantly([&] { outcome = work(); });
  auto child = std::make_unique<VirtualChild>(loop, forks_, std::move(outcome), std::move(on_exit));
  child->exit_after(std::max(computer_.disk.hung_until - world_.now(), Micros(0)) + world_.up_to(kLongestChild));
  return std::unique_ptr<net::Child>(std::move(child));
}

Result<net::Threads::PipedChild> VirtualMachine::fork_to_pipe(FunctionRef<Status(const Sink&)> work,
                                                              net::Child::OnExit on_exit) {
  stall_for_fork();
  VirtualNetwork::Pipe pipe = network_.open_pipe(computer_, loop.thread(), loop.thread());
  const Status outcome = work([&](std::string_view bytes) {
    pipe.second->write(bytes);
    return Status();
  });
  auto child = std::make_unique<VirtualChild>(loop, forks_, outcome, std::move(on_exit));
  child->output = std::move(pipe.second);
  const Task exit = [self = child.get(), delay = world_.up_to(kLongestChild)] { self->exit_after(delay); };
  child->output->start({.on_writable = exit, .on_close = [exit](const net::Disconnect&) { exit(); }});
  if (child->output->queued() == 0) exit();
  return PipedChild{std::move(child), std::move(pipe.first)};
}

std::string VirtualMachine::hex(std::size_t digits) {
  std::string text;
  while (text.size() < digits) text += fmt::format("{:016x}", world_.random());
  return text.substr(0, digits);
}

}  // namespace redoubt::sim
