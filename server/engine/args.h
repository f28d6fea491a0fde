// Reads a command's arguments in order, by type. Errors are Redis's; `complaint` replaces the text after "ERR ".
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/base/text.h"
#include "common/base/time.h"
#include "server/data/keyspace/errors.h"
#include "server/data/keyspace/key.h"
#include "server/engine/command.h"

namespace redoubt::server {

Result<std::int64_t> to_integer(std::string_view text, std::string_view complaint = {});
Result<std::int64_t> to_integer_in(std::string_view text, std::int64_t least, std::int64_t most,
                                   std::string_view complaint = {});

// How long a blocking command waits. Nothing means for ever.
using Timeout = std::optional<Millis>;
Result<Timeout> to_timeout_from_seconds(std::string_view text);
Result<Timeout> to_timeout_from_millis(std::string_view text);

class Args {
 public:
  Args(Argv argv, std::size_t position, const Key* first_key = nullptr)
      : argv_(argv), position_(position), first_key_(first_key) {}

  bool done() const { return position_ >= argv_.size(); }
  std::size_t remaining() const { return argv_.size() - position_; }
  std::size_t position() const { return position_; }
  std::string_view peek() const { return argv_[position_]; }

  // These three are for arguments that the arity, or your own check, guarantees.
  std::string_view next() {
    REDOUBT_CHECK(!done());
    return argv_[position_++];
  }
  Key key() {
    if (position_ != 1 || first_key_ == nullptr) return Key(next());
    ++position_;
    return *first_key_;
  }
  Argv take(std::size_t count) {
    REDOUBT_CHECK(count <= remaining());
    return argv_.subspan(std::exchange(position_, position_ + count), count);
  }
  Argv rest() { return take(remaining()); }

  // Takes the next argument if it is this word, in any letter case, and at least `values` more follow it.
  bool accept(std::string_view word, std::size_t values = 0) {
    if (remaining() <= values || !equals_ignore_case(peek(), word)) return false;
    ++position_;
    return true;
  }

  // A missing argument is a syntax error in these, and one left over is in finish().
  Result<std::string_view> text() { return done() ? Result<std::string_view>(syntax_error()) : next(); }
  Result<std::int64_t> integer(std::string_view complaint = {});
  Result<std::int64_t> integer_in(std::int64_t least, std::int64_t most, std::string_view complaint = {});
  Result<std::int64_t> count(std::string_view complaint = {});
  Result<double> number(std::string_view complaint = {});
  Status finish() const { return done() ? Status() : syntax_error(); }

 private:
  Argv argv_;
  std::size_t position_;
  const Key* first_key_;  // Already hashed, for the prefetch.
};

}  // namespace redoubt::server
