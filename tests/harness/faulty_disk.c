// Files in a node's directory steer its disk. Syncs wait while "stall" exists, and fail while "fail" does.
// Each sync, rename and unlink burns a byte of "fuse", and the one that finds it empty kills the node.
// A file "boot" stands in for the id of the machine's boot. Syncs take 500 ms more while "slow" exists.
// No file grows while "full" exists, and none changes while "read-only" does. The log is on another disk.
#define _GNU_SOURCE
#include <dlfcn.h>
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
static int fails(const char* marker, int error) {
  if (access(marker, F_OK) != 0) return 0;
  errno = error;
  return 1;
}
static int is_read_only(void) { return fails("read-only", EROFS); }
// An offset of -1 is the descriptor's own.
static int refuses(int fd, size_t size, off_t offset) {
  struct stat file;
  if (fd <= STDERR_FILENO || fstat(fd, &file) != 0 || !S_ISREG(file.st_mode)) return 0;
  if (offset < 0) offset = fcntl(fd, F_GETFL) & O_APPEND ? file.st_size : lseek(fd, 0, SEEK_CUR);
  return is_read_only() || (offset + (off_t)size > file.st_size && fails("full", ENOSPC));
}
ssize_t write(int fd, const void* bytes, size_t size) {
  // Not the bare system call, since TSan must see what threads tell each other through pipes.
  static ssize_t (*next)(int, const void*, size_t);
  if (!next) next = dlsym(RTLD_NEXT, "write");
  return refuses(fd, size, -1) ? -1 : next(fd, bytes, size);
}
ssize_t pwrite(int fd, const void* bytes, size_t size, off_t offset) {
  return refuses(fd, size, offset) ? -1 : syscall(SYS_pwrite64, fd, bytes, size, offset);
}
int fsync(int fd) {
  burn();
  while (access("stall", F_OK) == 0) usleep(1000);
  if (access("slow", F_OK) == 0) usleep(500000);
  return fails("fail", EIO) ? -1 : syscall(SYS_fsync, fd);
}
int fdatasync(int fd) { return fsync(fd); }
int rename(const char* from, const char* to) {
  return burn(), is_read_only() ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}
int unlink(const char* path) { return burn(), is_read_only() ? -1 : unlinkat(AT_FDCWD, path, 0); }
int remove(const char* path) { return unlink(path) == 0 ? 0 : errno == EISDIR ? rmdir(path) : -1; }
int ftruncate(int fd, off_t size) { return is_read_only() ? -1 : syscall(SYS_ftruncate, fd, size); }
int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
  va_end(rest);
  if ((flags & O_ACCMODE) != O_RDONLY && strncmp(path, "/dev/", 5) != 0 && is_read_only()) return -1;
  return openat(AT_FDCWD, strstr(path, "/boot_id") && access("boot", F_OK) == 0 ? "boot" : path, flags, mode);
}
