// A client's requests. They must read the same whole, in pieces, and once written out again.
#include "common/resp/request_parser.h"
#include "common/resp/writer.h"
#include "tests/fuzz/target.h"

namespace redoubt::fuzz {
namespace {

// The requests that were read, in multi-bulk form.
struct Reading {
  std::string requests;
  bool refused = false;
  bool operator==(const Reading&) const = default;
};

Reading read_in_pieces(std::string_view input, std::size_t piece, const resp::RequestLimits& limits = {}) {
  resp::RequestParser parser;
  Reading reading;
  for (std::size_t arrived = std::min(piece, input.size());;) {
    // A copy of the exact size, so that the sanitizer sees a read past it, or of the one before.
    const std::vector<char> buffer(input.begin(), input.begin() + arrived);
    std::vector<std::string_view> arguments;
    const Result<std::size_t> size = parser.parse({buffer.data(), arrived}, arguments, limits);
    reading.refused = !size;
    if (!size || (*size == 0 && arrived == input.size())) return reading;
    REDOUBT_CHECK(*size <= arrived);
    if (!arguments.empty()) reading.requests += resp::encode_request(arguments);
    parser.release();
    input.remove_prefix(*size);
    arrived = std::min(arrived - *size + piece, input.size());
  }
}

}  // namespace

std::vector<std::string> seeds() {
  return {resp::encode_request({"SET", "key", std::string(120, 'v'), "EX", "10"}) + resp::encode_request({"GET", ""}),
          "PING\r\nSET \"a\\x41\\n\" 'b\\'c'\n", "*0\r\n*-1\r\n\r\nQUIT\n"};
}

bool run(std::string_view input) {
  const Reading whole = read_in_pieces(input, input.size());
  REDOUBT_CHECK(read_in_pieces(input, 1 + input.size() / 32) == whole);
  REDOUBT_CHECK(read_in_pieces(whole.requests, whole.requests.size()) == Reading{whole.requests});
  REDOUBT_CHECK(whole.requests.starts_with(read_in_pieces(input, input.size(), {.unauthenticated = true}).requests));
  return !whole.refused && !whole.requests.empty();
}

}  // namespace redoubt::fuzz
