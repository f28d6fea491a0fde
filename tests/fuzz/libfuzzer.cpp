// Gives a target to libFuzzer. With --seeds=FOLDER, it first writes the target's seeds there.
#include <cstdint>
#include <span>

#include "common/base/files.h"
#include "tests/fuzz/target.h"

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  using namespace redoubt;
  constexpr std::string_view kFlag = "--seeds=";
  for (const std::string_view argument : std::span(*argv, *argc)) {
    if (!argument.starts_with(kFlag)) continue;
    int number = 0;
    for (const std::string& seed : fuzz::seeds()) {
      or_throw(replace_file(std::string(argument.substr(kFlag.size())) + "/seed-" + std::to_string(++number), seed));
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  redoubt::fuzz::run({reinterpret_cast<const char*>(data), size});
  return 0;
}
