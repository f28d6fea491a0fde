#include "server/data/codecs/codec.h"

#include <array>

#include "common/rdb/own_types.h"
#include "common/rdb/payload.h"
#include "common/rdb/reader.h"
#include "common/rdb/writer.h"
#include "server/data/keyspace/record.h"

namespace redoubt::server {
namespace {

void emit_words(EmitCommand emit, const std::vector<std::string>& words) {
  emit(std::vector<std::string_view>(words.begin(), words.end()));
}

void rebuild_string(std::string_view key, std::string_view text, EmitCommand emit) {
  std::string_view command = "SET";
  do {
    const std::string_view piece = text.substr(0, CommandBatch::kMostBytes);
    emit(std::array{std::exchange(command, "APPEND"), key, piece});
    text.remove_prefix(piece.size());
  } while (!text.empty());
}

}  // namespace

void emit_command(EmitCommand emit, std::initializer_list<Element> words) {
  std::vector<std::string> texts;
  for (const Element word : words) texts.push_back(word.string());
  emit_words(emit, texts);
}

CommandBatch::CommandBatch(EmitCommand emit, std::initializer_list<Element> head)
    : emit_(emit), head_size_(head.size()) {
  for (const Element word : head) words_.push_back(word.string());
}

void CommandBatch::add(std::initializer_list<Element> item) {
  for (const Element word : item) bytes_ += words_.emplace_back(word.text().view()).size();
  if (++items_ >= kMostItems || bytes_ >= kMostBytes) flush();
}

void CommandBatch::flush() {
  if (items_ > 0) emit_words(emit_, words_);
  words_.resize(head_size_);
  items_ = bytes_ = 0;
}

void Codecs::add(ValueType type, Codec codec) { by_type_.at(static_cast<std::size_t>(type)) = std::move(codec); }

rdb::Type Codecs::rdb_type_of(const Record& record) const {
  return record.type() == ValueType::kString ? rdb::Type::kString : codec_for(record.type()).type_of(*record.object());
}

void Codecs::save_value(const Record& record, rdb::Writer& out) const {
  if (record.type() == ValueType::kString) return out.string(record.string());
  codec_for(record.type()).save(*record.object(), out);
}

Result<std::unique_ptr<Object>> Codecs::load_object(rdb::Reader& in, rdb::Type type) const {
  constexpr std::pair<rdb::Kind, ValueType> kKinds[] = {{rdb::Kind::kList, ValueType::kList},
                                                        {rdb::Kind::kSet, ValueType::kSet},
                                                        {rdb::Kind::kZset, ValueType::kSortedSet},
                                                        {rdb::Kind::kHash, ValueType::kHash},
                                                        {rdb::Kind::kStream, ValueType::kStream}};
  constexpr std::pair<rdb::Type, ValueType> kOwnTypes[] = {{rdb::kBloomType, ValueType::kBloom},
                                                           {rdb::kCuckooType, ValueType::kCuckoo},
                                                           {rdb::kVectorSetType, ValueType::kVectorSet}};
  for (const auto& [own, value_type] : kOwnTypes) {
    if (own == type && codec_for(value_type).load) return codec_for(value_type).load(in, type);
  }
  const rdb::Kind wanted = rdb::kind_of(type);
  for (const auto& [kind, value_type] : kKinds) {
    if (kind == wanted && codec_for(value_type).load) return codec_for(value_type).load(in, type);
  }
  return error("Redoubt lacks the type {}", rdb::name_of(type));
}

std::string Codecs::dump_payload(const Record& record, bool compress) const {
  const rdb::Type type = rdb_type_of(record);
  const auto write = [&](rdb::Writer& out) {
    out.type(type);
    save_value(record, out);
  };
  return rdb::seal_payload(rdb::encode(write, compress), rdb::version_needed_by(type));
}

void Codecs::rebuild_key(const Record& record, EmitCommand emit) const {
  if (record.type() == ValueType::kString) {
    rebuild_string(record.name(), record.string(), emit);
  } else {
    codec_for(record.type()).rebuild(*record.object(), record.name(), emit);
  }
  if (const Expiry expiry = record.expiry()) emit_command(emit, {"PEXPIREAT", record.name(), count_of(*expiry)});
}

}  // namespace redoubt::server
