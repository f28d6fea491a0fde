// How each type of value is stored: in the RDB format, and as commands that build it again.
// A codec may run in a forked child or on a loading thread, so it must change nothing shared, and must not log.
#pragma once

#include <array>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/function_ref.h"
#include "common/base/result.h"
#include "common/packed/element.h"
#include "common/rdb/format.h"
#include "server/data/keyspace/object.h"

namespace redoubt::rdb {
class Reader;
class Writer;
}  // namespace redoubt::rdb

namespace redoubt::server {

class Record;

using EmitCommand = FunctionRef<void(std::span<const std::string_view>)>;

void emit_command(EmitCommand emit, std::initializer_list<Element> words);

// Repeats a command, such as `HSET key`, with as many items each time as keep it small.
class CommandBatch {
 public:
  static constexpr std::size_t kMostItems = 128;
  static constexpr std::size_t kMostBytes = 256 * 1024;

  CommandBatch(EmitCommand emit, std::initializer_list<Element> head);
  CommandBatch(const CommandBatch&) = delete;
  ~CommandBatch() { flush(); }

  void add(std::initializer_list<Element> item);  // An item's words stay in one command.
  void flush();

 private:
  EmitCommand emit_;
  std::vector<std::string> words_;
  std::size_t head_size_;
  std::size_t items_ = 0;
  std::size_t bytes_ = 0;
};

struct Codec {
  std::function<rdb::Type(const Object&)> type_of;  // The encoding that save() will write.
  std::function<void(const Object&, rdb::Writer&)> save;
  // Takes any encoding of its kind, from untrusted bytes. Null means that the value is empty. Expired parts are kept.
  std::function<Result<std::unique_ptr<Object>>(rdb::Reader&, rdb::Type)> load;
  // Commands of bounded size that build the value under a key that does not exist. The key's expiry is not among them.
  std::function<void(const Object&, std::string_view key, EmitCommand)> rebuild;
};

// One node's codecs. They are added while the node is constructed, and any thread may use them after that.
class Codecs {
 public:
  void add(ValueType type, Codec codec);  // Strings need none.

  rdb::Type rdb_type_of(const Record& record) const;
  void save_value(const Record& record, rdb::Writer& out) const;
  // For every kind but strings.
  Result<std::unique_ptr<Object>> load_object(rdb::Reader& in, rdb::Type type) const;
  // What DUMP answers.
  std::string dump_payload(const Record& record, bool compress = true) const;
  // The value, then its expiry. A long string is cut into pieces too.
  void rebuild_key(const Record& record, EmitCommand emit) const;

 private:
  const Codec& codec_for(ValueType type) const { return by_type_.at(static_cast<std::size_t>(type)); }

  std::array<Codec, 16> by_type_;
};

}  // namespace redoubt::server
