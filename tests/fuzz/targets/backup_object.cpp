// An object of a backup. An input that begins with "!" is instead the body of a chunk, which is given a header and a
// right tag so that it reaches the decompressor. What is read must come back the same once it is sealed again.
#include "clusterd/storage/object_cipher.h"
#include "clusterd/storage/vault.h"
#include "tests/fuzz/target.h"
#include "tests/support/memory_store.h"

namespace redoubt::fuzz {
namespace {

using namespace clusterd;

constexpr char kName[] = "shop/object";
constexpr char kKey[] = "a key of some length";
constexpr std::size_t kFrameSize = 4;

std::string object_around(std::string_view body) {
  ObjectCipher cipher = ObjectCipher::for_writing(kName, {});
  std::string frame;
  for (int shift = 0; shift < 32; shift += 8) frame += static_cast<char>((body.size() | 1U << 31) >> shift);
  std::string chunk = std::string(body) + std::string(ObjectCipher::kTagSize, '\0');
  cipher.protect(frame, chunk);
  return cipher.header() + frame + chunk;
}

}  // namespace

std::vector<std::string> seeds() {
  MemoryStore::Objects objects;
  const Vault plain(std::make_unique<MemoryStore>(objects), {});
  const Vault keyed(std::make_unique<MemoryStore>(objects), {kKey});
  const std::string small = plain.seal(kName, "SET order:1 paid, SET order:2 paid, SET order:3 paid");
  std::string body = small.substr(ObjectCipher::kHeaderSize + kFrameSize);
  body.resize(body.size() - ObjectCipher::kTagSize);
  return {small, "!" + body, keyed.seal(kName, ""), keyed.seal(kName, std::string((1 << 20) + 1, 'x'))};
}

bool run(std::string_view input) {
  MemoryStore::Objects objects{{kName, input.starts_with('!') ? object_around(input.substr(1)) : std::string(input)}};
  const Vault vault(std::make_unique<MemoryStore>(objects), {kKey});
  const Result<std::string> bytes = vault.get(kName);
  if (!bytes) {
    REDOUBT_CHECK(bytes.error().message.find(kName) != std::string::npos);
    return false;
  }
  or_throw(vault.put(kName, *bytes));
  REDOUBT_CHECK(or_throw(vault.get(kName)) == *bytes);
  return true;
}

}  // namespace redoubt::fuzz
