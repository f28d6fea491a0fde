// A server's reply. No shorter input may read as whole, and what is written of it must read back.
#include "common/resp/value.h"
#include "common/resp/writer.h"
#include "tests/fuzz/target.h"

namespace redoubt::fuzz {
namespace {

using Type = resp::Value::Type;

void write(const resp::Value& value, resp::Writer& out) {
  if (value.is_null()) return out.null();
  if (value.is_error()) return out.error(value.text);
  if (value.type == Type::kInteger) return out.integer(value.integer);
  if (value.type == Type::kBoolean) return out.boolean(value.integer != 0);
  if (value.type == Type::kSimple) return out.simple(value.text);
  if (value.type < Type::kArray) return out.bulk(value.text);
  value.type == Type::kMap ? out.map(value.items.size() / 2) : out.array(value.items.size());
  for (const resp::Value& item : value.items) write(item, out);
}

std::string written(const resp::Value& value) {
  ByteBuffer buffer;
  resp::Writer out(buffer, resp::Protocol::kResp3);
  write(value, out);
  return std::string(buffer.view());
}

}  // namespace

std::vector<std::string> seeds() {
  return {"+OK\r\n", "*5\r\n:-7\r\n$3\r\nabc\r\n$-1\r\n*-1\r\n-ERR no\r\n",
          "%2\r\n,1.5\r\n~1\r\n#t\r\n(123\r\n>3\r\n_\r\n=7\r\ntxt:abc\r\n!3\r\nERR\r\n"};
}

bool run(std::string_view input) {
  std::string_view rest = input;
  const auto value = resp::take_value(rest);
  if (!value || !*value) {
    REDOUBT_CHECK(rest == input);
    return false;
  }
  std::string_view cut = input.substr(0, input.size() - rest.size() - 1);
  REDOUBT_CHECK(!resp::take_value(cut).take());
  const std::string again = written(**value);
  rest = again;
  REDOUBT_CHECK(written(resp::take_value(rest).take().value()) == again);
  return true;
}

}  // namespace redoubt::fuzz
