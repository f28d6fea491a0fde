#include "common/rdb/format.h"

#include <algorithm>
#include <array>

namespace redoubt::rdb {

Type type_of(std::uint8_t byte, int version) {
  constexpr Type kNoSuchType{127};
  if (version == kValkeyVersion && byte >= 22) return byte == 22 ? Type::kValkeyHashExpiring : kNoSuchType;
  return byte < 128 && version_needed_by(Type{byte}) <= std::max(version, kNewestSharedVersion) ? Type{byte}
                                                                                                : kNoSuchType;
}

Kind kind_of(Type type) {
  using enum Type;
  switch (type) {
    case kString:
      return Kind::kString;
    case kList:
    case kListZiplist:
    case kListQuicklist:
    case kListQuicklist2:
      return Kind::kList;
    case kSet:
    case kSetIntset:
    case kSetListpack:
      return Kind::kSet;
    case kZset:
    case kZsetTextScores:
    case kZsetZiplist:
    case kZsetListpack:
      return Kind::kZset;
    case kHash:
    case kHashZiplist:
    case kHashListpack:
    case kHashExpiring:
    case kHashListpackExpiring:
    case kValkeyHashExpiring:
    case kCompactHashListpack:
    case kCompactHashListpackById:
    case kCompactHash:
    case kCompactHashById:
      return Kind::kHash;
    case kStream1:
    case kStream2:
    case kStream3:
    case kStream4:
    case kStream5:
      return Kind::kStream;
    default:
      return Kind::kUnsupported;
  }
}

std::string_view name_of(Kind kind) {
  constexpr std::array<std::string_view, 7> kNames = {"string", "list", "set", "zset", "hash", "stream", "unsupported"};
  return kNames.at(static_cast<std::size_t>(kind));
}

int version_needed_by(Type type) {
  if (type == Type::kValkeyHashExpiring) return kValkeyVersion;
  if (is_compact_hash(type)) return 15;
  if (type >= Type::kStream5) return 14;
  if (type == Type::kStream4) return 13;
  if (type >= Type::kHashExpiring) return 12;
  if (type >= Type::kSetListpack) return 11;
  return type >= Type::kHashListpack ? 10 : 9;
}

}  // namespace redoubt::rdb
