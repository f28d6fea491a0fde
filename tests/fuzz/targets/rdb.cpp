// An RDB file, arriving in pieces as from a primary. What loads must save, and load again with as many keys.
#include "server/durability/persistence/snapshot.h"
#include "tests/fuzz/fixtures.h"
#include "tests/fuzz/target.h"
#include "tests/fuzz/values.h"

namespace redoubt::fuzz {
namespace {

constexpr std::size_t kDatabases = 4;

// Without a checksum, which no changed file would pass.
std::string saved(const server::Snapshot& snapshot) {
  std::string file;
  server::save_snapshot(codecs(), snapshot.keyspace, snapshot.extras, {.checksum = false}, [&](std::string_view bytes) {
    file += bytes;
    return Status();
  }).take();
  return file;
}

// Two compact hashes that share a template: one with its values packed, and one with them as strings.
std::string compact_hashes() {
  using namespace std::string_literals;
  return "REDIS0015\xf2\5\2\1x\1y"s + "\x1e\1p\x0d\x0d\0\0\0\3\0\5\1\7\1\6\1\xff"s + "\x20\1q\5\1u\1v\xff"s +
         std::string(8, '\0');
}

}  // namespace

std::vector<std::string> seeds() {
  server::Snapshot small{.keyspace = server::Keyspace(1),
                         .extras = {.definitions = {{"function", {"code"}}, {"lua", {"return 1"}}}}};
  small.extras.position = {.replication_id = std::string(40, 'a')};
  small.keyspace[0].put_string(server::Key("key"), nullptr, "value", unix_millis(1000));
  std::vector<std::string> files{saved(small), compact_hashes()};
  for (const char* name : kSnapshotFixtures) {
    std::string& file = files.emplace_back(fixture(name));
    file.replace(file.size() - 8, 8, 8, '\0');
  }
  return files;
}

bool run(std::string_view input) {
  rdb::Reader in([&](std::span<char> room) -> Result<std::size_t> {
    const std::size_t size = input.copy(room.data(), std::min<std::size_t>(room.size(), 61));
    input.remove_prefix(size);
    return size;
  });
  const Result<server::Snapshot> snapshot = server::load_snapshot(codecs(), in, kDatabases);
  if (!snapshot) return false;
  const std::string file = saved(*snapshot);
  rdb::Reader again(file);
  const server::Snapshot copy = or_throw(server::load_snapshot(codecs(), again, kDatabases));
  for (std::size_t db = 0; db < kDatabases; ++db) {
    REDOUBT_CHECK(copy.keyspace[db].size() == snapshot->keyspace[db].size());
    REDOUBT_CHECK(copy.keyspace[db].volatile_size() == snapshot->keyspace[db].volatile_size());
  }
  return true;
}

}  // namespace redoubt::fuzz
