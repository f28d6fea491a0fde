#include "common/resp/writer.h"

#include "common/base/text.h"

namespace redoubt::resp {

void Writer::bulk_integer(std::int64_t value) { bulk(IntegerText(value)); }

void Writer::boolean(bool value) { resp3() ? line('#', value ? "t" : "f") : integer(value ? 1 : 0); }

void Writer::number(double value) { number(format_double(value)); }

void Writer::number(std::string_view text) { resp3() ? line(',', text) : bulk(text); }

void Writer::big_number(std::string_view digits) { resp3() ? line('(', digits) : bulk(digits); }

void Writer::verbatim(std::string_view text, std::string_view format) {
  if (!resp3()) return bulk(text);
  header('=', static_cast<std::int64_t>(format.size() + 1 + text.size()));
  for (const std::string_view piece : {format, std::string_view(":"), text, std::string_view("\r\n")}) raw(piece);
}

void Writer::header_at(Mark mark, char type, std::size_t count) {
  char text[kLongestHeader];
  out_->insert(static_cast<std::size_t>(mark), {text, put_header(text, type, static_cast<std::int64_t>(count))});
}

void Writer::line(char type, std::string_view text) {
  char* at = out_->reserve(text.size() + 3).data();
  *at++ = type;
  for (const char c : text) *at++ = c == '\r' || c == '\n' ? ' ' : c;
  std::memcpy(at, "\r\n", 2);
  out_->commit(text.size() + 3);
}

std::string encode_request(Argv argv) {
  ByteBuffer buffer;
  Writer(buffer).bulks(argv);
  return std::string(buffer.view());
}

}  // namespace redoubt::resp
