#include "common/os/child_process.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <thread>

namespace redoubt::os {
namespace {

void close_descriptors(unsigned first, unsigned last) {
  if (first > last || ::close_range(first, last, 0) == 0) return;
  // Kernels before 5.9, and some container profiles, lack the call.
  last = std::min(last, static_cast<unsigned>(::sysconf(_SC_OPEN_MAX)));
  for (unsigned fd = first; fd <= last; ++fd) ::close(static_cast<int>(fd));
}

[[noreturn]] void run_child(pid_t parent, std::vector<int> keep_open, int report, FunctionRef<Status()> work) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent) ::_exit(1);
  for (const int number : {SIGTERM, SIGINT}) std::signal(number, SIG_DFL);
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);

  keep_open.push_back(report);
  std::ranges::sort(keep_open);
  int next = STDERR_FILENO + 1;
  for (const int fd : keep_open) {
    if (fd >= next) close_descriptors(std::exchange(next, fd + 1), fd - 1);
  }
  close_descriptors(next, ~0U);

  const Status outcome = work();
  if (outcome) ::_exit(0);
  ::_exit(write_all(report, outcome.error().message) ? 1 : 2);
}

int wait_for(pid_t pid) {
  int status = 0;
  while (::waitpid(pid, &status, 0) < 0) {
    if (errno != EINTR) return -1;
  }
  return status;
}

class ChildProcess final : public net::Child {
 public:
  ChildProcess(pid_t pid, int& running, std::unique_ptr<net::Connection> report, OnExit on_exit)
      : pid_(pid), running_(running), on_exit_(std::move(on_exit)), report_(std::move(report)) {
    ++running_;
    report_->start({.on_data = [] {}, .on_close = [this](const net::Disconnect&) { finish(); }});
  }

  ~ChildProcess() override {
    if (pid_ == 0) return;
    --running_;
    ::kill(pid_, SIGKILL);
    // Tearing down a large address space takes a while, so the wait is off the loop.
    std::thread(wait_for, pid_).detach();
  }

 private:
  void finish() {
    const int status = wait_for(std::exchange(pid_, 0));
    --running_;
    Status outcome;
    if (WIFSIGNALED(status)) {
      outcome = error("the child process was ended by signal {}", WTERMSIG(status));
    } else if (status != 0) {
      outcome = Error{report_->input().empty() ? "the child process failed" : std::string(report_->input().view())};
    }
    std::exchange(on_exit_, nullptr)(outcome);
  }

  pid_t pid_;
  int& running_;
  OnExit on_exit_;
  std::unique_ptr<net::Connection> report_;
};

}  // namespace

Result<std::unique_ptr<net::Child>> fork_child(AsioLoop& loop, net::Threads::Forks& forks, int kept,
                                               FunctionRef<Status()> work, net::Child::OnExit on_exit) {
  // The child's end closes when it exits, which is how the loop learns of that.
  auto [ours, theirs] = TRY(socket_pair());
  std::signal(SIGCHLD, SIG_DFL);  // If a supervisor left it ignored, no exit status would be kept.
  const pid_t parent = ::getpid();
  const Instant began = loop.now();
  const pid_t pid = ::fork();
  if (pid < 0) return errno_error("cannot fork");
  if (pid == 0) run_child(parent, {kept}, theirs.get(), work);
  forks.latest = loop.now() - began;
  ++forks.total;
  return std::unique_ptr<net::Child>(
      std::make_unique<ChildProcess>(pid, forks.running, loop.adopt(std::move(ours)), std::move(on_exit)));
}

}  // namespace redoubt::os
