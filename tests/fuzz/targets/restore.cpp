// RESTORE's payload. The input is an RDB version's byte and a body, and gets a right checksum here.
#include <set>

#include "common/rdb/file.h"
#include "common/rdb/payload.h"
#include "common/rdb/values.h"
#include "server/features/types/vector_set/vector_set.h"
#include "tests/fuzz/fixtures.h"
#include "tests/fuzz/target.h"
#include "tests/fuzz/values.h"

namespace redoubt::fuzz {
namespace {

constexpr char kVersion = rdb::kNewestRedisVersion;

// Each value of a file, in the encoding that its writer chose.
struct Cutter final : rdb::FileVisitor {
  Status on_key(const rdb::KeyHeader& key, rdb::Reader& in) override {
    std::string input{kVersion, static_cast<char>(key.type)};
    in.record_into(&input);
    TRY(rdb::skip_value(in, key.type));
    in.record_into(nullptr);
    inputs.insert(input);
    return {};
  }
  Status on_function(std::string_view) override { return {}; }

  std::set<std::string> inputs;
};

std::string vector_set(server::Quantisation quantisation) {
  const server::VectorFormat format{.dimensions = 2, .links = 4, .quantisation = quantisation};
  auto set = std::make_unique<server::VectorSet>(format);
  for (const float x : {1.F, -2.F, 3.F, -4.F, 5.F}) set->put(std::to_string(x), format.encode({x, 1}).take(), 8);
  set->set_attributes(0, "{}");
  return kVersion + save_body(std::move(set));
}

}  // namespace

std::vector<std::string> seeds() {
  Cutter cutter;
  for (const char* name : kSnapshotFixtures) {
    const std::string file = fixture(name);
    rdb::Reader in(file);
    or_throw(rdb::read_file(in, cutter));
  }
  using namespace std::string_literals;
  // Compact hashes with their own names.
  cutter.inputs.insert({kVersion + "\x1f\1\2\1x\1y\1u\1v"s, kVersion + "\x1d\1\1\1x\x0b\x0b\0\0\0\2\0\5\1\7\1\xff"s});
  using enum server::Quantisation;
  cutter.inputs.insert({vector_set(kNone), vector_set(kInt8), vector_set(kBinary)});
  return {cutter.inputs.begin(), cutter.inputs.end()};
}

bool run(std::string_view input) {
  if (input.empty()) return false;
  if (const auto bare = rdb::open_payload(input)) REDOUBT_CHECK(input.starts_with(bare->body));
  const std::string sealed = rdb::seal_payload(std::string(input.substr(1)), input.front());
  const Result<rdb::Payload> payload = rdb::open_payload(sealed);
  if (!payload) return false;
  REDOUBT_CHECK(payload->body == input.substr(1));
  const auto object = load_body(input.substr(1), payload->version);
  if (object) use(**object);
  return object.ok();
}

}  // namespace redoubt::fuzz
