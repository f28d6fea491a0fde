#include "common/rdb/compact_hashes.h"

#include "common/packed/listpack.h"
#include "common/rdb/payload.h"
#include "common/rdb/reader.h"
#include "common/rdb/writer.h"

namespace redoubt::rdb {
namespace {

using Strings = std::vector<std::string>;

Result<Strings> read_strings(Reader& in, std::uint64_t count) {
  Strings strings;
  for (; count > 0; --count) strings.emplace_back(TRY(in.string()));
  return strings;
}

Strings strings_of(const Listpack& pack) {
  Strings strings;
  for (const Element element : pack) strings.push_back(element.string());
  return strings;
}

Result<Strings> read_own_names(Reader& in) {
  constexpr std::uint64_t kPackedNames = 0;
  constexpr std::uint64_t kCountedNames = 1;
  const std::uint64_t form = TRY(in.length());
  if (form == kPackedNames) return strings_of(TRY(Listpack::parse(TRY(in.string()))));
  if (form == kCountedNames) return read_strings(in, TRY(in.length()));
  return Error{"a compact hash has its names in an unknown form"};
}

Result<std::string> as_plain_hash(const Strings& names, const Strings& values) {
  if (names.empty()) return Error{"a compact hash has no fields"};
  if (names.size() != values.size()) {
    return error("a compact hash has {} fields and {} values", names.size(), values.size());
  }
  const auto write = [&](Writer& out) {
    out.length(names.size());
    for (std::size_t i = 0; i < names.size(); ++i) {
      out.string(names[i]);
      out.string(values[i]);
    }
  };
  return encode(write, /*compress=*/false);
}

}  // namespace

Status HashTemplates::read_template(Reader& in) {
  const std::uint64_t id = TRY(in.length());
  Names names = TRY(read_strings(in, TRY(in.length())));
  if (!by_id_.emplace(id, std::move(names)).second) return error("hash template {} appears twice", id);
  return {};
}

Result<const HashTemplates::Names*> HashTemplates::find(std::uint64_t id) const {
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return error("a compact hash refers to template {}, which is missing", id);
  return &found->second;
}

Result<std::string> HashTemplates::expand(Reader& in, Type type) const {
  const bool has_own_names = type == Type::kCompactHash || type == Type::kCompactHashListpack;
  const Names own_names = has_own_names ? TRY(read_own_names(in)) : Names();
  if (type == Type::kCompactHash || type == Type::kCompactHashById) {
    const Names* const names = has_own_names ? &own_names : TRY(find(TRY(in.length())));
    return as_plain_hash(*names, TRY(read_strings(in, names->size())));
  }
  // Packed values follow a template's id, even where the hash has its own names.
  const Listpack pack = TRY(Listpack::parse(TRY(in.string())));
  if (pack.empty() || !(*pack.begin()).is_integer()) return Error{"a compact hash lacks its template's id"};
  const auto id = static_cast<std::uint64_t>((*pack.begin()).integer());
  const Names* const names = has_own_names ? &own_names : TRY(find(id));
  Strings values = strings_of(pack);
  values.erase(values.begin());
  return as_plain_hash(*names, values);
}

}  // namespace redoubt::rdb
