#include "server/durability/persistence/child_process.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "common/base/files.h"
#include "common/net/connection.h"
#include "common/os/asio_loop.h"
#include "server/data/keyspace/disposal.h"

namespace redoubt::server {
namespace {

std::uint64_t forks = 0;
int children = 0;
Micros latest_fork{};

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

}  // namespace

Result<std::unique_ptr<ChildProcess>> ChildProcess::start(net::EventLoop& loop, std::vector<int> keep_open,
                                                          FunctionRef<Status()> work, OnExit on_exit) {
  // The child's end closes when it exits, which is how the loop learns of that.
  auto [ours, theirs] = TRY(socket_pair());
  std::signal(SIGCHLD, SIG_DFL);  // If a supervisor left it ignored, no exit status would be kept.
  const pid_t parent = ::getpid();
  const Instant began = monotonic_now();
  const pid_t pid = ::fork();
  if (pid < 0) return errno_error("cannot fork");
  if (pid == 0) run_child(parent, std::move(keep_open), theirs.get(), work);
  latest_fork = monotonic_now() - began;
  ++forks;

  std::unique_ptr<ChildProcess> child(new ChildProcess(pid, std::move(on_exit)));
  child->report_ = dynamic_cast<os::AsioLoop&>(loop).adopt(std::move(ours));
  child->report_->start(
      {.on_data = [] {}, .on_close = [self = child.get()](const net::Disconnect&) { self->finish(); }});
  return child;
}

ChildProcess::ChildProcess(pid_t pid, OnExit on_exit) : pid_(pid), on_exit_(std::move(on_exit)) { ++children; }

ChildProcess::~ChildProcess() {
  if (pid_ == 0) return;
  --children;
  ::kill(pid_, SIGKILL);
  // Tearing down a large address space takes a while, so the wait is off the loop.
  dispose_later(std::shared_ptr<void>(nullptr, [pid = pid_](void*) { wait_for(pid); }));
}

void ChildProcess::finish() {
  const int status = wait_for(std::exchange(pid_, 0));
  --children;
  Status outcome;
  if (WIFSIGNALED(status)) {
    outcome = error("the child process was ended by signal {}", WTERMSIG(status));
  } else if (status != 0) {
    outcome = Error{report_->input().empty() ? "the child process failed" : std::string(report_->input().view())};
  }
  std::exchange(on_exit_, nullptr)(outcome);
}

int ChildProcess::running() { return children; }

std::uint64_t ChildProcess::total_forks() { return forks; }

Micros ChildProcess::latest_fork_time() { return latest_fork; }

}  // namespace redoubt::server
