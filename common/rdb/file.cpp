#include "common/rdb/file.h"

#include <charconv>

#include "common/base/text.h"
#include "common/rdb/compact_hashes.h"
#include "common/rdb/foreign_values.h"
#include "common/rdb/own_types.h"
#include "common/rdb/reader.h"
#include "common/rdb/writer.h"

namespace redoubt::rdb {
namespace {

class FileParser {
 public:
  FileParser(Reader& in, FileVisitor& visitor) : in_(in), visitor_(visitor) {}

  Result<int> parse() {
    TRY(read_header());
    const bool has_templates = version_ != kValkeyVersion && version_ >= version_needed_by(Type::kCompactHash);
    const Opcode first_opcode = has_templates ? Opcode::kHashTemplate : Opcode::kKeyMetadata;
    for (std::uint8_t byte = TRY(in_.byte()); Opcode{byte} != Opcode::kEnd; byte = TRY(in_.byte())) {
      TRY(Opcode{byte} < first_opcode ? read_key(byte) : read_record(Opcode{byte}));
    }
    constexpr int kFirstVersionWithChecksum = 5;
    if (version_ >= kFirstVersionWithChecksum) {
      const std::uint64_t computed = in_.checksum();
      const std::uint64_t stored = TRY(in_.fixed<std::uint64_t>());
      if (stored != 0 && stored != computed) return Error{"the checksum is wrong, so the data before it is damaged"};
    }
    return version_;
  }

 private:
  Status read_header() {
    const std::string_view header = TRY(in_.raw(9));
    if (!starts_like_rdb(header)) return Error{"this is not an RDB file"};
    const std::string_view digits = header.substr(header.starts_with("REDIS") ? 5 : 6);
    if (std::from_chars(digits.begin(), digits.end(), version_).ptr != digits.end() || !is_readable_version(version_)) {
      return error("format {} is not supported; the newest are REDIS{:04} and VALKEY{:03}", escape_controls(header),
                   kNewestRedisVersion, kValkeyVersion);
    }
    return {};
  }

  Status read_key(std::uint8_t type_byte) {
    key_.type = type_of(type_byte, version_);
    TRY(in_.string(key_.name));
    const bool known = is_own(key_.type) || kind_of(key_.type) != Kind::kUnsupported;
    const Status read = known ? visit_key() : read_foreign_key(type_byte);
    if (!read) return error("key {}: {}", quote(key_.name.substr(0, 256)), read.error().message);
    key_.expiry.reset();
    return {};
  }

  Status visit_key() {
    if (!is_compact_hash(key_.type)) return visitor_.on_key(key_, in_);
    const std::string plain = TRY(templates_.expand(in_, key_.type));
    Reader value(plain);
    key_.type = Type::kHash;
    return visitor_.on_key(key_, value);
  }

  Status read_foreign_key(std::uint8_t type_byte) {
    const bool passes = visitor_.passes_foreign_keys();
    if (key_.type == Type::kModule) {
      const std::string name = TRY(read_module_name(in_));
      return passes ? skip_module_fields(in_) : error("Redoubt lacks the module type {}", name);
    }
    if (key_.type == Type::kArray) return passes ? skip_array(in_) : Error{"Redoubt lacks the type array"};
    return error("Redoubt lacks the type with RDB number {}", type_byte);
  }

  Status read_record(Opcode opcode) {
    switch (opcode) {
      case Opcode::kExpiryMillis:
        key_.expiry = unix_millis(TRY(in_.millis()));
        return {};
      case Opcode::kExpirySeconds:
        key_.expiry = UnixMillis(Seconds(TRY(in_.fixed<std::int32_t>())));
        return {};
      case Opcode::kIdle:
        TRY(in_.length());
        return {};
      case Opcode::kFrequency:
        TRY(in_.byte());
        return {};
      case Opcode::kSelectDb:
        key_.db = TRY(in_.length());
        return {};
      case Opcode::kResizeDb:
        for (int i = 0; i < 2; ++i) TRY(in_.length());
        return {};
      case Opcode::kSlotInfo:
        for (int i = 0; i < 3; ++i) TRY(in_.length());
        return {};
      case Opcode::kAux: {
        const std::string name(TRY(in_.string()));
        visitor_.on_aux(name, TRY(in_.string()));
        return {};
      }
      case Opcode::kFunction:
        return visitor_.on_function(TRY(in_.string()));
      case Opcode::kHashTemplate:
        return templates_.read_template(in_);
      case Opcode::kModuleAux:
        return skip_module_state();
      case Opcode::kKeyMetadata:
        return Error{version_ == kValkeyVersion ? "the file was saved during a slot import; let that end and save again"
                                                : "a key has a module's metadata, which Redoubt cannot keep"};
      default:
        return error("record type {} is not supported", static_cast<int>(opcode));
    }
  }

  Status skip_module_state() {
    const std::string name = TRY(read_module_name(in_));
    if (!skip_module_fields(in_)) return error("the state of module {} is damaged", name);
    visitor_.on_module_state(name);
    return {};
  }

  Reader& in_;
  FileVisitor& visitor_;
  int version_ = 0;
  KeyHeader key_;
  HashTemplates templates_;
};

}  // namespace

bool starts_like_rdb(std::string_view bytes) { return bytes.starts_with("REDIS") || bytes.starts_with("VALKEY"); }

Result<int> read_file(Reader& in, FileVisitor& visitor) {
  Result<int> version = FileParser(in, visitor).parse();
  if (!version) return error("at offset {}: {}", in.offset(), version.error().message);
  return version;
}

void write_header(Writer& out) { out.raw(fmt::format("REDIS{:04}", kWrittenVersion)); }

void write_aux(Writer& out, std::string_view name, std::string_view value) {
  out.opcode(Opcode::kAux);
  out.string(name);
  out.string(value);
}

void write_function(Writer& out, std::string_view code) {
  out.opcode(Opcode::kFunction);
  out.string(code);
}

void write_database(Writer& out, std::uint64_t db, std::uint64_t keys, std::uint64_t expiring_keys) {
  out.opcode(Opcode::kSelectDb);
  out.length(db);
  out.opcode(Opcode::kResizeDb);
  out.length(keys);
  out.length(expiring_keys);
}

Status write_end(Writer& out, bool with_checksum) {
  out.opcode(Opcode::kEnd);
  const std::uint64_t checksum = with_checksum ? out.checksum() : 0;
  out.raw({reinterpret_cast<const char*>(&checksum), sizeof checksum});
  return out.flush();
}

}  // namespace redoubt::rdb
