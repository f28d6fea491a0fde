// Appends RESP values to a buffer. Only this class knows how RESP2 and RESP3 spell them.
#pragma once

#include <charconv>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/base/byte_buffer.h"

namespace redoubt::resp {

enum class Protocol : std::uint8_t { kResp2 = 2, kResp3 = 3 };

// A request: the command's name, then its arguments.
using Argv = std::span<const std::string_view>;

class Writer {
 public:
  explicit Writer(ByteBuffer& out, Protocol protocol = Protocol::kResp2) : out_(&out), protocol_(protocol) {}

  Protocol protocol() const { return protocol_; }
  bool resp3() const { return protocol_ == Protocol::kResp3; }
  void set_protocol(Protocol protocol) { protocol_ = protocol; }

  void ok() { out_->append("+OK\r\n"); }
  void simple(std::string_view text) { line('+', text); }
  // `text` starts with the code: "ERR ...". Line breaks become spaces.
  void error(std::string_view text) { line('-', text); }
  void integer(std::int64_t value) { header(':', value); }
  void bulk(std::string_view bytes) {
    char* const start = out_->reserve(kLongestHeader + bytes.size() + 2).data();
    char* at = put_header(start, '$', static_cast<std::int64_t>(bytes.size()));
    if (!bytes.empty()) std::memcpy(at, bytes.data(), bytes.size());
    std::memcpy(at + bytes.size(), "\r\n", 2);
    out_->commit(static_cast<std::size_t>(at - start) + bytes.size() + 2);
  }
  void bulk_or_null(std::optional<std::string_view> bytes) { bytes ? bulk(*bytes) : null(); }
  void bulk_integer(std::int64_t value);
  void null() { out_->append(resp3() ? "_\r\n" : "$-1\r\n"); }
  void null_array() { out_->append(resp3() ? "_\r\n" : "*-1\r\n"); }
  void boolean(bool value);            // An integer in RESP2.
  void number(double value);           // A bulk string in RESP2, as are the next three.
  void number(std::string_view text);  // A double that is already formatted.
  void big_number(std::string_view digits);
  void verbatim(std::string_view text, std::string_view format = "txt");

  void array(std::size_t count) { header('*', static_cast<std::int64_t>(count)); }
  void map(std::size_t pairs) { resp3() ? header('%', static_cast<std::int64_t>(pairs)) : array(2 * pairs); }
  void set(std::size_t count) { header(resp3() ? '~' : '*', static_cast<std::int64_t>(count)); }
  void push(std::size_t count) { header(resp3() ? '>' : '*', static_cast<std::int64_t>(count)); }

  // Writes a map's key, so that its value can follow: `reply.field("id").integer(id)`.
  Writer& field(std::string_view name) {
    bulk(name);
    return *this;
  }

  // For a count known only afterwards: take mark(), write the elements, then put the header in front of them.
  enum class Mark : std::size_t {};
  Mark mark() const { return Mark{out_->size()}; }
  void array_at(Mark mark, std::size_t count) { header_at(mark, '*', count); }
  void map_at(Mark mark, std::size_t pairs) { resp3() ? header_at(mark, '%', pairs) : array_at(mark, 2 * pairs); }
  void set_at(Mark mark, std::size_t count) { header_at(mark, resp3() ? '~' : '*', count); }
  std::size_t bytes_since(Mark mark) const { return out_->size() - static_cast<std::size_t>(mark); }
  void rewind(Mark mark) { out_->truncate(static_cast<std::size_t>(mark)); }

  // An array of bulk strings, which is also how a request is spelt.
  template <typename Strings>
  void bulks(const Strings& strings) {
    array(std::size(strings));
    for (const auto& text : strings) bulk(text);
  }
  void bulks(std::initializer_list<std::string_view> strings) { bulks(Argv(strings)); }
  void raw(std::string_view encoded) { out_->append(encoded); }

 private:
  static constexpr std::size_t kLongestHeader = 24;

  static char* put_header(char* at, char type, std::int64_t value) {
    *at = type;
    at = std::to_chars(at + 1, at + kLongestHeader - 2, value).ptr;
    std::memcpy(at, "\r\n", 2);
    return at + 2;
  }
  void header(char type, std::int64_t value) {
    char* const start = out_->reserve(kLongestHeader).data();
    out_->commit(static_cast<std::size_t>(put_header(start, type, value) - start));
  }
  void header_at(Mark mark, char type, std::size_t count);
  void line(char type, std::string_view text);

  ByteBuffer* out_;
  Protocol protocol_;
};

std::string encode_request(Argv argv);
inline std::string encode_request(std::initializer_list<std::string_view> argv) { return encode_request(Argv(argv)); }

}  // namespace redoubt::resp
