// One file of an AOF. Once its torn end is cut, it must be whole and hold the same commands.
#include "common/aof/reader.h"
#include "common/rdb/file.h"
#include "common/rdb/own_types.h"
#include "common/rdb/values.h"
#include "tests/fuzz/fixtures.h"
#include "tests/fuzz/target.h"

namespace redoubt::fuzz {
namespace {

// Passes over a snapshot's values as the tools do, which is another path than the node's.
struct Transcript final : aof::Visitor, rdb::FileVisitor {
  Status on_snapshot(rdb::Reader& in) override {
    TRY(rdb::read_file(in, *this));
    return {};
  }
  Status on_key(const rdb::KeyHeader& key, rdb::Reader& in) override { return rdb::skip_value(in, key.type); }
  Status on_function(std::string_view) override { return {}; }
  void on_annotation(std::string_view note) override { text += note; }
  Status on_command(resp::Argv argv) override {
    text += resp::encode_request(argv);
    return {};
  }

  std::string text;
};

}  // namespace

std::vector<std::string> seeds() {
  const std::string set = resp::encode_request({"SET", "key", "value"});
  const std::string transaction = resp::encode_request({"MULTI"}) + set + resp::encode_request({"EXEC"});
  std::string base = fixture("redoubt-0.1-aof/appendonlydir/appendonly.aof.2.base.rdb");
  base.replace(base.size() - 8, 8, 8, '\0');  // No checksum.
  return {"#TS:1\r\n" + transaction + set.substr(0, 20), base + set, fixture("redis-6.2-aof/appendonly.aof"),
          fixture("redoubt-0.1-aof/appendonlydir/appendonly.aof.2.incr.aof")};
}

bool run(std::string_view input) {
  Transcript first;
  const Result<aof::Extent> extent = aof::read(input, first);
  if (!extent) return false;
  REDOUBT_CHECK(extent->whole_bytes <= input.size());
  Transcript repaired;
  REDOUBT_CHECK(!or_throw(aof::read(input.substr(0, extent->whole_bytes), repaired)).torn());
  REDOUBT_CHECK(repaired.text == first.text);
  return true;
}

}  // namespace redoubt::fuzz
