#include "common/os/system_threads.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <csignal>
#include <thread>

#include "common/os/child_process.h"

namespace redoubt::os {
namespace {

class ThreadWorker final : public net::Worker {
 public:
  explicit ThreadWorker(const char* name) { pthread_setname_np(thread_.native_handle(), name); }
  ~ThreadWorker() override { work_.reset(); }

  void post(net::Task task) override { boost::asio::post(context_, std::move(task)); }

 private:
  boost::asio::io_context context_;
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_{context_.get_executor()};
  std::jthread thread_{[this] { context_.run(); }};
};

// Linux 6.12 and later let a thread with a short time slice run as soon as it wakes, ahead of those that compute.
// That needs no privilege, and older kernels ignore it.
void ask_for_short_slices() {
  struct {  // The kernel's sched_attr, which glibc 2.36 does not declare.
    std::uint32_t size = 48, policy = 0;
    std::uint64_t flags = 0;
    std::int32_t nice = 0;
    std::uint32_t priority = 0;
    std::uint64_t runtime = 0, deadline = 0, period = 0;
  } attributes;
  if (::syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 || attributes.policy != SCHED_OTHER)
    return;
  attributes.runtime = 100'000;  // In nanoseconds, and the least allowed.
  ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

class AsioThread final : public net::LoopThread {
 public:
  explicit AsioThread(const char* name) { pthread_setname_np(thread_.native_handle(), name); }
  ~AsioThread() override { stop(); }

  net::EventLoop& loop() override { return loop_; }

  void stop() override {
    loop_.stop();
    if (thread_.joinable()) thread_.join();
  }

 private:
  AsioLoop loop_;
  std::thread thread_{[this] {
    ask_for_short_slices();
    loop_.run();
  }};
};

}  // namespace

std::unique_ptr<net::Worker> start_worker(const char* name) { return std::make_unique<ThreadWorker>(name); }

std::unique_ptr<net::LoopThread> SystemThreads::start_loop(const char* name) {
  return std::make_unique<AsioThread>(name);
}

Result<net::Threads::PipedThread> SystemThreads::start_reader(const char* name,
                                                              std::function<void(const Source&)> work) {
  auto [ours, theirs] = TRY(socket_pair());
  // The thread closes its end of the pipe when it is done, which is how the loop learns of that.
  auto thread = std::make_shared<std::jthread>([name, in = theirs.release(), work = std::move(work)] {
    const Descriptor owned(in);
    pthread_setname_np(pthread_self(), name);
    work([in](std::span<char> room) -> Result<std::size_t> {
      const ssize_t size = TEMP_FAILURE_RETRY(::read(in, room.data(), room.size()));
      if (size < 0) return errno_error("read failed");
      return static_cast<std::size_t>(size);
    });
  });
  return PipedThread{std::move(thread), loop_.adopt(std::move(ours))};
}

Result<std::unique_ptr<net::Child>> SystemThreads::fork_to_file(const File& kept, FunctionRef<Status()> work,
                                                                net::Child::OnExit on_exit) {
  return fork_keeping(kept.descriptor(), work, std::move(on_exit));
}

Result<std::unique_ptr<net::Child>> SystemThreads::fork_keeping(int descriptor, FunctionRef<Status()> work,
                                                                net::Child::OnExit on_exit) {
  forking(true);
  Result<std::unique_ptr<net::Child>> child = fork_child(loop_, forks_, descriptor, work, std::move(on_exit));
  forking(false);
  return child;
}

Result<net::Threads::PipedChild> SystemThreads::fork_to_pipe(FunctionRef<Status(const Sink&)> work,
                                                             net::Child::OnExit on_exit) {
  auto [ours, theirs] = TRY(socket_pair());
  const int out = theirs.get();
  const auto write = [&] { return work([out](std::string_view bytes) { return write_all(out, bytes); }); };
  std::unique_ptr<net::Child> child = TRY(fork_keeping(out, write, std::move(on_exit)));
  return PipedChild{std::move(child), loop_.adopt(std::move(ours))};
}

LocalMachine::LocalMachine() { std::signal(SIGHUP, SIG_IGN); }

}  // namespace redoubt::os
