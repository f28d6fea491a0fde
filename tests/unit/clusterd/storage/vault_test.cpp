#include "clusterd/storage/vault.h"

#include <boost/algorithm/hex.hpp>

#include "clusterd/storage/object_cipher.h"
#include "common/base/crypto.h"
#include "common/base/random.h"
#include "tests/support/memory_store.h"
#include "tests/unit/clusterd/storage/support.h"

namespace redoubt::clusterd {
namespace {

constexpr std::size_t kChunk = 1 << 20;
constexpr char kOldKey[] = "the key of last year";
constexpr char kNewKey[] = "the key of this year";
constexpr char kDamaged[] = "object shop/a is damaged";

std::string noise(std::size_t size) {
  Random random(size);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

// The header, and then each chunk.
std::vector<std::string> pieces_of(const std::string& sealed) {
  std::vector<std::string> pieces{sealed.substr(0, ObjectCipher::kHeaderSize)};
  for (std::size_t at = ObjectCipher::kHeaderSize; at < sealed.size(); at += pieces.back().size()) {
    std::uint32_t frame = 0;
    std::memcpy(&frame, &sealed[at], sizeof frame);
    pieces.push_back(sealed.substr(at, sizeof frame + (frame & 0x7fffffff) + ObjectCipher::kTagSize));
  }
  return pieces;
}

class VaultKeys : public testing::Test {
 protected:
  Vault with(std::vector<std::string> keys) { return {std::make_unique<MemoryStore>(objects), std::move(keys)}; }

  MemoryStore::Objects objects;
};

class VaultFormat : public VaultKeys, public testing::WithParamInterface<bool> {
 protected:
  Result<std::string> read(const std::string& sealed) {
    objects["shop/a"] = sealed;
    return vault.get("shop/a");
  }

  const Vault vault = GetParam() ? with({kNewKey}) : with({});
};

INSTANTIATE_TEST_SUITE_P(Encrypted, VaultFormat, testing::Bool());

TEST_P(VaultFormat, ReadsBackWhatWasPutOrUploaded) {
  for (const std::size_t size : {std::size_t{0}, std::size_t{1}, kChunk - 1, kChunk, kChunk + 1, 3 * kChunk}) {
    const std::string bytes = noise(size);
    EXPECT_TRUE(or_throw(read(vault.seal("shop/a", bytes))) == bytes) << size;

    const std::unique_ptr<Upload> upload = or_throw(vault.begin_upload("shop/b"));
    for (std::size_t at = 0; at < size; at += 700'001) ASSERT_TRUE(upload->write(bytes.substr(at, 700'001)));
    ASSERT_TRUE(upload->finish());
    EXPECT_TRUE(or_throw(vault.get("shop/b")) == bytes) << size;
  }
}

TEST_P(VaultFormat, Compresses) { EXPECT_LT(vault.seal("shop/a", std::string(kChunk, 'x')).size(), 1000U); }

TEST_P(VaultFormat, HidesTheTextOnlyWithAKey) {
  const std::string bytes = noise(100);
  EXPECT_EQ(vault.seal("shop/a", bytes).find(bytes) == std::string::npos, GetParam());
}

TEST_P(VaultFormat, EveryTruncationIsDamage) {
  const std::string sealed = vault.seal("shop/a", noise(100));
  for (std::size_t size = 0; size < sealed.size(); ++size)
    EXPECT_TRUE(fails_with(read(sealed.substr(0, size)), "object shop/a is damaged: it is truncated")) << size;
}

TEST_P(VaultFormat, EveryFlippedBitIsDamage) {
  const std::string sealed = vault.seal("shop/a", noise(100));
  for (std::size_t bit = 0; bit < sealed.size() * 8; ++bit) {
    std::string flipped = sealed;
    flipped[bit / 8] ^= static_cast<char>(1 << bit % 8);
    EXPECT_TRUE(fails_with(read(flipped), kDamaged)) << bit;
  }
}

TEST_P(VaultFormat, ChunksCannotBeDroppedMovedOrBorrowed) {
  const std::vector<std::string> own = pieces_of(vault.seal("shop/a", noise(3 * kChunk)));
  const std::vector<std::string> other = pieces_of(vault.seal("shop/a", noise(3 * kChunk)));
  ASSERT_EQ(own.size(), 4U);
  EXPECT_TRUE(read(own[0] + own[1] + own[2] + own[3]));
  EXPECT_TRUE(fails_with(read(own[0] + own[1] + own[2]), kDamaged));
  EXPECT_TRUE(fails_with(read(own[0] + own[1] + own[3]), kDamaged));
  EXPECT_TRUE(fails_with(read(own[0] + own[2] + own[1] + own[3]), kDamaged));
  EXPECT_TRUE(fails_with(read(own[0] + own[1] + other[2] + own[3]), kDamaged));
}

TEST_P(VaultFormat, TrailingBytesFailTheReadOfTheLastChunkAndEveryLaterRead) {
  objects["shop/a"] = vault.seal("shop/a", "paid") + "x";
  const rdb::Source source = or_throw(vault.open("shop/a"));
  char room[4];
  EXPECT_TRUE(fails_with(source(room), "object shop/a is damaged: it has bytes after its end"));
  EXPECT_TRUE(fails_with(source(room), kDamaged));
}

TEST_P(VaultFormat, AnObjectUnderAnotherNameIsDamaged) {
  EXPECT_TRUE(fails_with(read(vault.seal("shop/b", "paid")), kDamaged));
}

TEST_P(VaultFormat, ANewerFormatIsNotDamage) {
  std::string sealed = vault.seal("shop/a", "paid");
  sealed[8] = 2;
  sealed.replace(42, 8, derive_key("backup header", sealed.substr(0, 42)), 0, 8);
  ASSERT_TRUE(fails_with(read(sealed), "shop/a: it has format 2, which needs a newer release"));
  EXPECT_FALSE(blames_object(read(sealed).error()));
}

TEST_F(VaultKeys, AWrongOrAbsentKeyIsNotDamage) {
  ASSERT_TRUE(with({kOldKey}).put("shop/a", "paid"));
  const Result<rdb::Source> wrong = with({kNewKey}).open("shop/a");
  const Result<rdb::Source> absent = with({}).open("shop/a");
  ASSERT_TRUE(fails_with(wrong, "the key of shop/a (id "));
  ASSERT_TRUE(fails_with(absent, "the key of shop/a is missing: it is encrypted, and no key is set"));
  EXPECT_TRUE(blames_key(wrong.error()) && blames_key(absent.error()));
  EXPECT_FALSE(blames_object(wrong.error()));
  EXPECT_FALSE(blames_object(absent.error()));
}

TEST_F(VaultKeys, TheFirstEncryptsAndOlderObjectsStayReadable) {
  ASSERT_TRUE(with({}).put("plain", "1"));
  ASSERT_TRUE(with({kOldKey}).put("old", "2"));
  const Vault rotated = with({kNewKey, kOldKey});
  ASSERT_TRUE(rotated.put("new", "3"));
  EXPECT_EQ(or_throw(rotated.get("plain")), "1");
  EXPECT_EQ(or_throw(rotated.get("old")), "2");
  EXPECT_EQ(or_throw(with({kNewKey}).get("new")), "3");
}

// Every later release must read these.
TEST_F(VaultKeys, ReadsObjectsOfTheFirstFormat) {
  for (const std::string hex :
       {("52444254424b555001000000000000000000ca5fb065906d0cbd9a62e7ff4b31b36664357fd0768767c2ac0b568da4d24a31"
         "0d00008028b52ffd200421000070616964387ebde0610c74705a641783334e81c9"),
        ("52444254424b55500101d6b9b7c88107bb3d2892a44ce7d6599d7e2c265e14416eee3881bae09cca45bdde3c56cf96437817"
         "0d00008086658db09dd343d779bf6fe5d29eae8044e958f96fc77cfcdf032f44ee")}) {
    objects["shop/a"] = boost::algorithm::unhex(hex);
    EXPECT_EQ(or_throw(with({kOldKey}).get("shop/a")), "paid");
  }
}

TEST_F(VaultKeys, GetRefusesAnObjectOfOver256Megabytes) {
  const Vault vault = with({});
  const std::unique_ptr<Upload> upload = or_throw(vault.begin_upload("shop/a"));
  const std::string zeros(kChunk, '\0');
  for (int i = 0; i < 257; ++i) ASSERT_TRUE(upload->write(zeros));
  ASSERT_TRUE(upload->finish());
  EXPECT_TRUE(fails_with(vault.get("shop/a"), "over 256 MB"));
}

}  // namespace
}  // namespace redoubt::clusterd
