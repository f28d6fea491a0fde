#include <cstdio>

#include "sentinel/daemon/daemon.h"

int main(int argc, char** argv) {
  try {
    return redoubt::sentinel::Daemon(redoubt::sentinel::configure(argc, argv)).run();
  } catch (const redoubt::StartupError& failure) {
    std::fprintf(stderr, "redoubt-sentinel: %s\n", failure.what());
    return 1;
  }
}
