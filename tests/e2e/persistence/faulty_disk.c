// Files in a node's directory steer its disk. Syncs wait while "stall" exists, and fail while "fail" does.
// Each sync, rename and unlink burns a byte of "fuse", and the one that finds it empty kills the node.
// A file "boot" stands in for the id of the machine's boot. Emptying a file fails while "read-only" exists.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
static pid_t node;
__attribute__((constructor)) static void remember(void) { node = getpid(); }
static void burn(void) {
  struct stat fuse;
  if (stat("fuse", &fuse) != 0 || syscall(SYS_truncate, "fuse", fuse.st_size - 1) == 0) return;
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
int remove(const char* path) { return unlink(path) == 0 ? 0 : errno == EISDIR ? rmdir(path) : -1; }
int ftruncate(int fd, off_t size) {
  if (access("read-only", F_OK) != 0) return syscall(SYS_ftruncate, fd, size);
  errno = EROFS;
  return -1;
}
int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
  va_end(rest);
  return openat(AT_FDCWD, strstr(path, "/boot_id") && access("boot", F_OK) == 0 ? "boot" : path, flags, mode);
}
