// Files in a node's directory steer its disk. Syncs wait while "stall" exists, and fail while "fail" does.
// Each sync, rename and unlink burns a byte of "fuse", and the one that finds it empty kills the node.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
static pid_t node;
__attribute__((constructor)) static void remember(void) { node = getpid(); }
static void burn(void) {
  struct stat fuse;
  if (stat("fuse", &fuse) != 0 || truncate("fuse", fuse.st_size - 1) == 0) return;
  kill(node, SIGKILL);
  raise(SIGKILL);
}
int fsync(int fd) {
  burn();
  while (access("stall", F_OK) == 0) usleep(1000);
  if (access("fail", F_OK) != 0) return syscall(SYS_fsync, fd);
  errno = EIO;
  return -1;
}
int fdatasync(int fd) { return fsync(fd); }
int rename(const char* from, const char* to) { return burn(), renameat(AT_FDCWD, from, AT_FDCWD, to); }
int unlink(const char* path) { return burn(), unlinkat(AT_FDCWD, path, 0); }
