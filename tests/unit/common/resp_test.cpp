#include <gtest/gtest.h>

#include <bit>

#include "common/base/random.h"
#include "common/base/slot.h"
#include "common/base/text.h"
#include "common/resp/request_parser.h"
#include "common/resp/value.h"
#include "common/resp/writer.h"

namespace redoubt::resp {
namespace {

using Requests = std::vector<std::vector<std::string>>;

Requests parse_in_pieces(std::string_view stream, Random& random) {
  Requests requests;
  RequestParser parser;
  std::string input;
  while (!stream.empty()) {
    const std::string_view piece = stream.substr(0, 1 + random.below(40));
    stream.remove_prefix(piece.size());
    input = input + std::string(piece);  // Moves the bytes, as a growing buffer does.
    std::vector<std::string_view> words;
    while (const std::size_t size = parser.parse(input, words).take()) {
      requests.emplace_back(words.begin(), words.end());
      words.clear();
      input.erase(0, size);
    }
  }
  EXPECT_EQ(input, "");
  return requests;
}

TEST(RequestParser, ReadsRequestsHoweverTheyAreCut) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    Requests requests(5);
    ByteBuffer stream;
    for (auto& words : requests) {
      words.resize(random.below(13));
      for (std::string& word : words) word.assign(random.below(120), "\r\n*$0\"\0"[random.below(7)]);
      if (random.below(2) == 0) {
        Writer(stream).bulks(words);
        continue;
      }
      for (const std::string& word : words) stream.append(quote(word) + ' ');
      stream.append("\r\n");
    }
    ASSERT_EQ(parse_in_pieces(stream.view(), random), requests) << "seed " << seed;
  }
}

TEST(Value, IsTakenOnlyOnceWhole) {
  const std::string whole = "%1\r\n+key\r\n*3\r\n:-5\r\n$-1\r\n$2\r\n\r\n\r\n";
  for (std::size_t size = 0; size < whole.size(); ++size) {
    std::string_view part = std::string_view(whole).substr(0, size);
    ASSERT_FALSE(take_value(part).take());
    ASSERT_EQ(part.size(), size);
  }
  std::string_view input = whole;
  const Value items = take_value(input).take()->items.at(1);
  EXPECT_EQ(items.items.at(0).integer, -5);
  EXPECT_TRUE(items.items.at(1).is_null());
  EXPECT_EQ(items.items.at(2).text, "\r\n");
}

TEST(Value, RefusesEndlessNesting) {
  std::string nested;
  for (int i = 0; i < 1000; ++i) nested += "*1\r\n";
  std::string_view input = nested;
  EXPECT_FALSE(take_value(input).ok());
}

TEST(Writer, KeepsAnErrorOnOneLine) {
  ByteBuffer out;
  Writer(out).error("ERR a\r\n+OK");
  EXPECT_EQ(out.view(), "-ERR a  +OK\r\n");
}

TEST(Text, IntegersMustBeCanonical) {
  EXPECT_EQ(parse_integer("-9223372036854775808"), INT64_MIN);
  EXPECT_EQ(parse_integer("0"), 0);
  for (const char* text : {"", "-", "+1", "01", "-0", " 1", "1 ", "1.0", "9223372036854775808"})
    EXPECT_FALSE(parse_integer(text)) << text;
}

TEST(Text, DoublesReadBackExactly) {
  Random random(3);
  for (int i = 0; i < 20'000; ++i) {
    const double value = i % 2 == 0 ? std::bit_cast<double>(random() >> 2)
                                    : random.fraction() * static_cast<double>(random() >> (i % 64));
    ASSERT_EQ(parse_double(format_double(value)), value) << format_double(value);
  }
}

TEST(Text, GlobsMatchWithoutBlowingUp) {
  EXPECT_TRUE(glob_match("h[a-e]l?o*\\*", "hello world*"));
  EXPECT_FALSE(glob_match("h[^e]llo", "hello"));
  EXPECT_TRUE(glob_match("H*", "hello", true));
  std::string stars;
  for (int i = 0; i < 200; ++i) stars += "a*";
  EXPECT_FALSE(glob_match(stars + "b", std::string(5000, 'a')));
}

TEST(Slot, FollowsTheClusterSpecification) {
  EXPECT_EQ(index_of(slot_of("123456789")), 0x31C3);
  EXPECT_EQ(slot_of("x{user}y{z}"), slot_of("user"));
  EXPECT_NE(slot_of("x{}{user}"), slot_of("user"));
}

}  // namespace
}  // namespace redoubt::resp
