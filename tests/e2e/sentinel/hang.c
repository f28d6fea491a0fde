// Preloaded into a sentinel: a disk sync or a name lookup hangs while a file of that call's name is in its directory.
// While "keys" is, only the syncs of its file of keys hang.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netdb.h>
#include <sys/stat.h>
#include <unistd.h>

static void* once_released(const char* name) {
  while (access(name, F_OK) == 0) usleep(10000);
  return dlsym(RTLD_NEXT, name);
}

int fdatasync(int file) {
  struct stat own, keys;
  if (fstat(file, &own) == 0 && stat("sentinel.keys", &keys) == 0 && own.st_ino == keys.st_ino) once_released("keys");
  return ((__typeof__(&fdatasync))once_released("fdatasync"))(file);
}

int getaddrinfo(const char* host, const char* port, const struct addrinfo* hints, struct addrinfo** found) {
  return ((__typeof__(&getaddrinfo))once_released("getaddrinfo"))(host, port, hints, found);
}
