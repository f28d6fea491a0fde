#include <cstdio>

#include "clusterd/daemon.h"
#include "clusterd/options.h"

int main(int argc, char** argv) {
  try {
    redoubt::clusterd::run_daemon(redoubt::clusterd::load_options(argc, argv));
  } catch (const redoubt::StartupError& failure) {
    std::fprintf(stderr, "redoubt-clusterd: %s\n", failure.what());
    return 1;
  }
}
