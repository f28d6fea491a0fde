#include "server/features/types/vector_set/attribute_filter.h"

#include <algorithm>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <cctype>
#include <charconv>
#include <cmath>
#include <string>
#include <vector>

#include "common/base/text.h"

namespace redoubt::server {
namespace {

namespace json = boost::json;

constexpr int kDeepestNesting = 64;
constexpr std::size_t kLongestExpression = 64 * 1024;

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

double number(const json::value& value) {
  if (value.is_number()) return value.to_number<double>();
  if (value.is_string()) return parse_double(value.get_string()).value_or(0);
  return value.is_bool() && value.get_bool() ? 1 : 0;
}

bool truth(const json::value& value) {
  return value.is_string() ? !value.get_string().empty() : value.is_array() || number(value) != 0;
}

bool equal(const json::value& a, const json::value& b) {
  if (a.is_null() || b.is_null() || (a.is_string() && b.is_string())) return a == b;
  return number(a) == number(b);
}

bool is_in(const json::value& a, const json::value& b) {
  if (a.is_string() && b.is_string()) return b.get_string().find(a.get_string()) != json::string::npos;
  return b.is_array() && std::ranges::any_of(b.get_array(), [&](const json::value& item) { return equal(a, item); });
}

using Operand = const json::value&;

struct Operator {
  std::string_view spelling;
  int precedence;
  double (*apply)(Operand, Operand);
};

constexpr int kPower = 5;
constexpr int kNegation = 6;
constexpr auto kOr = [](Operand a, Operand b) -> double { return truth(a) || truth(b); };
constexpr auto kAnd = [](Operand a, Operand b) -> double { return truth(a) && truth(b); };

// A spelling comes before any that begins it.
constexpr Operator kOperators[] = {
    {"or", 0, kOr},
    {"||", 0, kOr},
    {"and", 1, kAnd},
    {"&&", 1, kAnd},
    {"==", 2, [](Operand a, Operand b) -> double { return equal(a, b); }},
    {"!=", 2, [](Operand a, Operand b) -> double { return !equal(a, b); }},
    {">=", 2, [](Operand a, Operand b) -> double { return number(a) >= number(b); }},
    {"<=", 2, [](Operand a, Operand b) -> double { return number(a) <= number(b); }},
    {">", 2, [](Operand a, Operand b) -> double { return number(a) > number(b); }},
    {"<", 2, [](Operand a, Operand b) -> double { return number(a) < number(b); }},
    {"in", 2, [](Operand a, Operand b) -> double { return is_in(a, b); }},
    {"+", 3, [](Operand a, Operand b) { return number(a) + number(b); }},
    {"-", 3, [](Operand a, Operand b) { return number(a) - number(b); }},
    {"**", kPower, [](Operand a, Operand b) { return std::pow(number(a), number(b)); }},
    {"*", 4, [](Operand a, Operand b) { return number(a) * number(b); }},
    {"/", 4, [](Operand a, Operand b) { return number(a) / number(b); }},
    {"%", 4, [](Operand a, Operand b) { return std::fmod(number(a), number(b)); }},
};

struct Step {
  enum class Kind : std::uint8_t { kConstant, kField, kNot, kBinary };
  Kind kind;
  json::value value;  // The constant, or the field's name.
  const Operator* binary = nullptr;
};

class Compiler {
 public:
  explicit Compiler(std::string_view text) : text_(text) {}

  Result<std::vector<Step>> run() {
    TRY(expression(0, 0));
    if (!rest().empty()) return malformed();
    return std::move(steps_);
  }

 private:
  std::string_view rest() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return text_.substr(at_);
  }
  Error malformed() const {
    return error("ERR syntax error in FILTER expression near: {} (at offset {})",
                 escape_controls(text_.substr(at_ < text_.size() ? at_ : 0, 100)), at_);
  }
  bool accept(std::string_view token) {
    const std::string_view next = rest();
    if (!next.starts_with(token)) return false;
    if (is_word_character(token[0]) && next.size() > token.size() && is_word_character(next[token.size()]))
      return false;
    at_ += token.size();
    return true;
  }

  Status expression(int least_precedence, int depth) {
    if (depth > kDeepestNesting) return error("ERR FILTER expression is nested too deeply at offset {}", at_);
    TRY(operand(depth));
    for (;;) {
      const std::size_t before = at_;
      const Operator* found = std::ranges::find_if(kOperators, [&](const Operator& op) { return accept(op.spelling); });
      if (found == std::end(kOperators) || found->precedence < least_precedence) {
        at_ = before;
        return {};
      }
      TRY(expression(found->precedence == kPower ? kPower : found->precedence + 1, depth + 1));
      steps_.push_back({.kind = Step::Kind::kBinary, .binary = found});
    }
  }

  Status operand(int depth) {
    if (accept("not") || accept("!")) {
      TRY(expression(kNegation, depth + 1));
      steps_.push_back({.kind = Step::Kind::kNot});
    } else if (accept("(")) {
      TRY(expression(0, depth + 1));
      if (!accept(")")) return malformed();
    } else if (accept(".")) {
      const std::size_t start = at_;
      while (at_ < text_.size() && (is_word_character(text_[at_]) || text_[at_] == '-')) ++at_;
      if (at_ == start) return malformed();
      steps_.push_back({Step::Kind::kField, json::value(text_.substr(start, at_ - start))});
    } else {
      steps_.push_back({Step::Kind::kConstant, TRY(accept("[") ? list() : literal())});
    }
    return {};
  }

  Result<json::value> list() {
    json::array items;
    while (!accept("]")) {
      if (!items.empty() && !accept(",")) return malformed();
      items.push_back(TRY(literal()));
    }
    return json::value(std::move(items));
  }

  Result<json::value> literal() {
    if (accept("true")) return json::value(true);
    if (accept("false")) return json::value(false);
    if (accept("null")) return json::value();
    if (accept("\"") || accept("'")) return quoted(text_[at_ - 1]);
    double value = 0;
    const std::from_chars_result read = std::from_chars(text_.begin() + at_, text_.end(), value);
    if (read.ec != std::errc() || !std::isfinite(value)) return malformed();
    at_ = static_cast<std::size_t>(read.ptr - text_.begin());
    return json::value(value);
  }

  Result<json::value> quoted(char quote_mark) {
    json::string text;
    for (; at_ < text_.size() && text_[at_] != quote_mark; ++at_) {
      if (text_[at_] == '\\' && at_ + 1 < text_.size()) ++at_;
      text.push_back(text_[at_]);
    }
    if (at_ == text_.size()) return malformed();
    ++at_;
    return json::value(std::move(text));
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::vector<Step> steps_;
};

}  // namespace

// In postfix order. An operator's result is kept in its own step, so the stack only points at values.
struct AttributeFilter::Program {
  std::vector<Step> steps;
  std::vector<const json::value*> stack;
};

Result<AttributeFilter> AttributeFilter::compile(std::string_view expression) {
  if (expression.size() > kLongestExpression) {
    return error("ERR FILTER expression is longer than {} bytes", kLongestExpression);
  }
  AttributeFilter filter;
  filter.program_ = std::make_shared<Program>();
  filter.program_->steps = TRY(Compiler(expression).run());
  return filter;
}

bool AttributeFilter::matches(std::string_view attributes) const {
  if (attributes.empty()) return false;
  unsigned char room[4096];
  json::monotonic_resource memory(room);
  boost::system::error_code ignored;  // Text that is not JSON has no fields.
  const json::value document = json::parse(attributes, ignored, &memory);
  auto& stack = program_->stack;
  stack.clear();
  for (Step& step : program_->steps) {
    const json::value* result = &step.value;
    if (step.kind == Step::Kind::kField) {
      result = document.is_object() ? document.get_object().if_contains(step.value.get_string()) : nullptr;
      if (result == nullptr || result->is_object()) return false;
    } else if (step.kind == Step::Kind::kNot) {
      step.value = !truth(*stack.back());
      stack.pop_back();
    } else if (step.kind == Step::Kind::kBinary) {
      step.value = step.binary->apply(*stack[stack.size() - 2], *stack.back());
      stack.resize(stack.size() - 2);
    }
    stack.push_back(result);
  }
  return truth(*stack.back());
}

}  // namespace redoubt::server
