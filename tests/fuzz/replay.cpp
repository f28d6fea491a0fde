// Usage: fuzz_NAME [FILE...]
// Runs a target without libFuzzer: on its seeds, each of which must be accepted, and then on the files.
#include <cstdio>
#include <span>

#include "common/base/files.h"
#include "tests/fuzz/target.h"

int main(int argc, char** argv) {
  using namespace redoubt;
  int number = 0;
  for (const std::string& seed : fuzz::seeds()) {
    std::fprintf(stderr, "seed-%d\n", ++number);
    REDOUBT_CHECK(fuzz::run(seed));
  }
  REDOUBT_CHECK(number > 0);
  for (const char* path : std::span(argv + 1, argv + argc)) {
    std::fprintf(stderr, "%s\n", path);
    fuzz::run(or_throw(read_file(path)));
  }
}
