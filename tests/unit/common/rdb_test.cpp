#include <gtest/gtest.h>

#include "common/base/random.h"
#include "common/rdb/crc64.h"
#include "common/rdb/file.h"
#include "common/rdb/payload.h"
#include "common/rdb/values.h"
#include "common/rdb/writer.h"

namespace redoubt::rdb {
namespace {

using namespace std::string_view_literals;

std::string random_bytes(Random& random, std::size_t size, int alphabet) {
  std::string bytes(size, 0);
  for (char& byte : bytes) byte = static_cast<char>('0' + random.below(alphabet));
  return bytes;
}

Source trickle(std::string_view bytes, std::size_t step) {
  return [bytes, step](std::span<char> room) mutable -> Result<std::size_t> {
    const std::size_t size = bytes.copy(room.data(), std::min(step, room.size()));
    bytes.remove_prefix(size);
    return size;
  };
}

struct KeyLister : FileVisitor {
  Status on_key(const KeyHeader& key, Reader& value) override {
    seen += key.name + " ";
    return skip_value(value, key.type);
  }
  Status on_function(std::string_view) override { return {}; }
  std::string seen;
};

std::string list_keys(std::string_view file) {
  Reader in(file);
  KeyLister lister;
  const Result<int> version = read_file(in, lister);
  return version ? lister.seen : version.error().message;
}

std::string file_with(Type type, FunctionRef<void(Writer&)> write_value) {
  return encode([&](Writer& out) {
    write_header(out);
    out.type(type);
    out.string("key");
    write_value(out);
    write_end(out).take();
  });
}

TEST(Crc64, MatchesTheCheckValue) { EXPECT_EQ(crc64(0, "123456789"), 0xe9c6d914c4b8d9caU); }

TEST(Crc64, DoesNotDependOnHowBytesAreSplit) {
  Random random(1);
  const std::string bytes = random_bytes(random, 300, 256);
  std::uint64_t bytewise = 7;
  for (std::size_t size = 1; size <= bytes.size(); ++size) {
    bytewise = crc64(bytewise, bytes.substr(size - 1, 1));
    ASSERT_EQ(crc64(7, bytes.substr(0, size)), bytewise) << size;
  }
}

TEST(RdbFields, ReadBackAsWrittenHoweverTheyArrive) {
  Random random(2);
  std::vector<std::string> strings = {"", "0", "-0", "007", "-128", "32768", "2147483648", std::string(600'000, 'a')};
  for (int i = 0; i < 300; ++i) strings.push_back(random_bytes(random, random.below(1 << i % 16), i % 3 ? 2 : 256));
  const std::vector<std::uint64_t> lengths = {0, 63, 64, 16383, 16384, UINT32_MAX, UINT64_MAX};
  const std::string bytes = encode([&](Writer& out) {
    for (const std::string& text : strings) out.string(text);
    for (const std::uint64_t length : lengths) out.length(length);
  });
  for (const std::size_t step : {7, 1 << 20}) {
    Reader in(trickle(bytes, step));
    std::string recorded;
    in.record_into(&recorded);
    for (const std::string& text : strings) ASSERT_EQ(in.string().take(), text);
    for (const std::uint64_t length : lengths) ASSERT_EQ(in.length().take(), length);
    EXPECT_EQ(in.checksum(), crc64(0, bytes));
    EXPECT_EQ(recorded, bytes);
    EXPECT_FALSE(in.byte());
  }
}

TEST(RdbFields, ClaimedLengthsReserveNothing) {
  EXPECT_EQ(Reader(trickle("\x81\x7f\xff\xff\xff\xff\xff\xff\xff", 9)).string().error().message, "the data ends early");
  EXPECT_EQ(Reader("\xc3\x01\x80\x7f\xff\xff\xff\x00"sv).string().error().message,
            "a compressed string has impossible lengths");
}

TEST(RdbFile, NoticesEveryDamagedByteAndEveryCut) {
  const std::string file = file_with(Type::kList, [](Writer& out) {
    out.length(2);
    out.string(std::string(100, 'x'));
    out.integer(5);
  });
  ASSERT_EQ(list_keys(file), "key ");
  for (std::size_t at = 0; at < file.size(); ++at) {
    std::string damaged = file;
    damaged[at] ^= 0x10;
    EXPECT_TRUE(list_keys(damaged).starts_with("at offset ")) << at;
    EXPECT_TRUE(list_keys(file.substr(0, at)).starts_with("at offset ")) << at;
  }
}

TEST(RdbFile, NamesTheKeyAndTheTypeThatItLacks) {
  EXPECT_EQ(list_keys(file_with(Type::kModule, [](Writer& out) { out.length(0x45e25238df912c03); })),
            "at offset 23: key \"key\": Redoubt lacks the module type ReJSON-RL");
}

TEST(RdbPayload, OpensOnlyWhatIsWholeAndOfAKnownVersion) {
  const std::string payload = seal_payload("body");
  EXPECT_EQ(open_payload(payload)->body, "body");
  EXPECT_FALSE(open_payload(payload.substr(1)));
  EXPECT_FALSE(open_payload(seal_payload("body", kNewestRedisVersion + 1)));
  EXPECT_FALSE(open_payload(""));
}

}  // namespace
}  // namespace redoubt::rdb
