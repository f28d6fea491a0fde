// An AOF's manifest. It must name no file outside its directory, and read the same once written again.
#include <sys/mman.h>

#include "common/aof/manifest.h"
#include "tests/fuzz/fixtures.h"
#include "tests/fuzz/target.h"

namespace redoubt::fuzz {
namespace {

Result<aof::Manifest> parse(std::string_view text) {
  const Descriptor file(::memfd_create("manifest", 0));
  or_throw(write_all(file.get(), text));
  return aof::read_manifest(local_disk(), "/proc/self/fd/" + std::to_string(file.get()));
}

}  // namespace

std::vector<std::string> seeds() {
  return {fixture("redoubt-0.1-aof/appendonlydir/appendonly.aof.manifest"),
          "# note\r\nfile old seq 1 type h\r\nfile \"a b\\x01\" seq 2 type i startoffset 9\r\nfile c seq 3 type i"};
}

bool run(std::string_view input) {
  const Result<aof::Manifest> manifest = parse(input);
  if (!manifest) return false;
  for (const std::string& file : manifest->files()) REDOUBT_CHECK(file.find('/') == std::string::npos);
  const aof::Manifest again = or_throw(parse(to_string(*manifest)));
  REDOUBT_CHECK(again.files() == manifest->files());
  REDOUBT_CHECK(to_string(again) == to_string(*manifest));
  return true;
}

}  // namespace redoubt::fuzz
