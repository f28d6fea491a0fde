// The constants of the RDB format, which snapshots, full copies and DUMP payloads share.
#pragma once

#include <cstdint>
#include <string_view>

namespace redoubt::rdb {

// Redis 7.2's version, the newest that both Redis and Valkey accept. Newer type bytes appear only on values that need
// them, so an older server loads a file unless it holds something that the server could not represent.
constexpr int kWrittenVersion = 11;
constexpr int kNewestRedisVersion = 15;
constexpr int kNewestSharedVersion = 14;  // The newest that every replica reads: Redis 8.8, and Redoubt 0.1.0.
constexpr int kValkeyVersion = 80;        // Its own line of versions, in which type 22 has another meaning.

constexpr bool is_readable_version(int version) {
  return (version >= 1 && version <= kNewestRedisVersion) || version == kValkeyVersion;
}

// The byte before a key: a kind of value, and its encoding.
enum class Type : std::uint8_t {
  kString = 0,
  kList = 1,
  kSet = 2,
  kZsetTextScores = 3,
  kHash = 4,
  kZset = 5,
  kModule = 7,
  kListZiplist = 10,
  kSetIntset = 11,
  kZsetZiplist = 12,
  kHashZiplist = 13,
  kListQuicklist = 14,
  kStream1 = 15,
  kHashListpack = 16,
  kZsetListpack = 17,
  kListQuicklist2 = 18,
  kStream2 = 19,
  kSetListpack = 20,
  kStream3 = 21,
  kHashExpiring = 24,
  kHashListpackExpiring = 25,
  kStream4 = 26,  // Adds idempotent producers.
  kStream5 = 27,  // Adds each group's released entries.
  kArray = 28,
  // Never written: see compact_hashes.h.
  kCompactHashListpack = 29,
  kCompactHashListpackById = 30,
  kCompactHash = 31,
  kCompactHashById = 32,
  kValkeyHashExpiring = 128 + 22,  // Never written: this is what 22 means in Valkey's files.
};

enum class Kind : std::uint8_t { kString, kList, kSet, kZset, kHash, kStream, kUnsupported };

enum class Opcode : std::uint8_t {
  kHashTemplate = 242,
  kKeyMetadata = 243,  // In Valkey's files, a slot import under way.
  kSlotInfo = 244,
  kFunction = 245,
  kModuleAux = 247,
  kIdle = 248,
  kFrequency = 249,
  kAux = 250,
  kResizeDb = 251,
  kExpiryMillis = 252,
  kExpirySeconds = 253,
  kSelectDb = 254,
  kEnd = 255,
};

// A length's first byte. The top two bits choose the form: 6 bits, 14 bits, a wide length, or a special string.
constexpr std::uint8_t kLength14 = 0x40;
constexpr std::uint8_t kLength32 = 0x80;
constexpr std::uint8_t kLength64 = 0x81;
constexpr std::uint8_t kStringInt8 = 0xC0;
constexpr std::uint8_t kStringInt16 = 0xC1;
constexpr std::uint8_t kStringInt32 = 0xC2;
constexpr std::uint8_t kStringLzf = 0xC3;

// What comes before each node of a kListQuicklist2.
constexpr std::uint64_t kPlainNode = 1;
constexpr std::uint64_t kPackedNode = 2;

constexpr bool is_compact_hash(Type type) {
  return type >= Type::kCompactHashListpack && type <= Type::kCompactHashById;
}

Type type_of(std::uint8_t byte, int version);
Kind kind_of(Type type);
std::string_view name_of(Kind kind);
// The oldest version that has this type, but no older than Redis 6's.
int version_needed_by(Type type);

}  // namespace redoubt::rdb
