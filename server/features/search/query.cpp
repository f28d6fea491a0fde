#include "server/features/search/query.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>

namespace redoubt::server::search {
namespace {

using Kind = Condition::Kind;

constexpr int kDeepestNesting = 64;
constexpr std::size_t kLongestQuery = 64 * 1024;
constexpr std::size_t kMostProbes = 16;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::string_view kNoFullText = "full-text search is not supported; query TAG, NUMERIC and VECTOR fields";

Condition holding(Kind kind, Condition part) {
  Condition whole{.kind = kind};
  whole.parts.push_back(std::move(part));
  return whole;
}

Condition simplified(Condition list) { return std::move(list.parts.size() == 1 ? list.parts.front() : list); }

class Parser {
 public:
  Parser(std::string_view text, const Schema& schema, Argv parameters)
      : text_(text), schema_(schema), parameters_(parameters) {}

  Result<Query> run() {
    query_.condition = TRY(any_of(0));
    if (accept("=>")) TRY(nearest());
    if (!rest().empty()) return fault("expected the end of the query");
    return std::move(query_);
  }

 private:
  Error fault(std::string_view what) const { return error("Syntax error at offset {}: {}", token_, what); }
  std::string_view rest() {
    token_ = at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return text_.substr(at_);
  }
  bool accept(std::string_view token) {
    if (!equals_ignore_case(rest().substr(0, token.size()), token)) return false;
    at_ += token.size();
    return true;
  }
  Status expect(std::string_view token) { return accept(token) ? Status() : fault("expected " + quote(token)); }

  // Letters, digits, escaped characters and any of `others`.
  std::string word(std::string_view others = "") {
    std::string found;
    for (rest(); at_ < text_.size(); ++at_) {
      const auto c = static_cast<unsigned char>(text_[at_]);
      if (c == '\\' && at_ + 1 < text_.size()) {
        ++at_;
      } else if (std::isalnum(c) == 0 && c != '_' && c < 0x80 && others.find(text_[at_]) == std::string_view::npos) {
        break;
      }
      found += text_[at_];
    }
    return found;
  }
  Result<std::string> parameter() {
    TRY(expect("$"));
    const std::string name = word();
    for (std::size_t i = 0; i < parameters_.size(); i += 2) {
      if (parameters_[i] == name) return std::string(parameters_[i + 1]);
    }
    return fault("no such parameter " + quote(name));
  }
  Result<std::string> value() { return rest().starts_with('$') ? parameter() : word("+-."); }
  Result<double> number() {
    const auto found = parse_double(TRY(value()));
    if (!found) return fault("expected a number");
    return *found;
  }
  Result<std::size_t> count(std::int64_t least) {
    const auto found = parse_integer(TRY(value()));
    if (!found || *found < least || *found > kWidestSearch) {
      return fault(fmt::format("expected an integer from {} to {}", least, kWidestSearch));
    }
    return *found;
  }
  Result<std::size_t> field() {
    TRY(expect("@"));
    const std::string name = word();
    if (const auto found = schema_.find(name)) return *found;
    return fault("unknown field " + quote(name));
  }

  Result<Condition> any_of(int depth) {
    Condition any{.kind = Kind::kOr};
    do {
      Condition all{.kind = Kind::kAnd};
      do {
        all.parts.push_back(TRY(term(depth)));
      } while (!rest().empty() && std::string_view("|)=").find(text_[at_]) == std::string_view::npos);
      any.parts.push_back(simplified(std::move(all)));
    } while (accept("|"));
    return simplified(std::move(any));
  }

  Result<Condition> term(int depth) {
    if (depth > kDeepestNesting) return fault("the query is nested too deeply");
    if (accept("*")) return Condition{};
    if (accept("-")) return holding(Kind::kNot, TRY(term(depth + 1)));
    if (accept("(")) {
      Condition inner = TRY(any_of(depth + 1));
      TRY(expect(")"));
      return inner;
    }
    if (!rest().starts_with('@')) return fault(word("\"'%~").empty() ? "expected a condition" : kNoFullText);
    const std::size_t index = TRY(field());
    const FieldType type = schema_.fields[index].type;
    if (type == FieldType::kText) return fault(kNoFullText);
    if (type == FieldType::kNumeric && !rest().starts_with(':')) return comparison(index);
    TRY(expect(":"));
    if (type == FieldType::kTag) return tags(index);
    return type == FieldType::kNumeric ? range(index) : near(index);
  }

  Result<std::string> tag() {
    if (rest().starts_with('$')) return parameter();
    if (!accept("\"")) return word(" .-");
    std::string found;
    for (; at_ < text_.size() && text_[at_] != '"'; ++at_) {
      if (text_[at_] == '\\' && at_ + 1 < text_.size()) ++at_;
      found += text_[at_];
    }
    TRY(expect("\""));
    return found;
  }

  Result<Condition> tags(std::size_t index) {
    Condition condition{.kind = Kind::kTags, .field = index};
    TRY(expect("{"));
    do {
      std::string found = schema_.fields[index].tag_of(TRY(tag()));
      if (found.empty()) return fault("expected a tag");
      (accept("*") ? condition.tag_prefixes : condition.tags).push_back(std::move(found));
    } while (accept("|"));
    TRY(expect("}"));
    std::ranges::sort(condition.tags);
    return condition;
  }

  Result<double> bound(double inwards) {
    const bool exclusive = accept("(");
    const double found = TRY(number());
    return exclusive ? std::nextafter(found, inwards) : found;
  }

  Result<Condition> range(std::size_t index) {
    Condition condition{.kind = Kind::kRange, .field = index};
    TRY(expect("["));
    condition.least = condition.most = TRY(bound(kInfinity));
    if (accept("]")) return condition;
    accept(",");
    condition.most = TRY(bound(-kInfinity));
    TRY(expect("]"));
    return condition;
  }

  Result<Condition> comparison(std::size_t index) {
    Condition condition{.kind = Kind::kRange, .field = index, .least = -kInfinity, .most = kInfinity};
    for (const std::string_view sign : {"==", "!=", ">=", "<=", ">", "<"}) {
      if (!accept(sign)) continue;
      const double found = TRY(number());
      if (sign[0] != '<') condition.least = sign == ">" ? std::nextafter(found, kInfinity) : found;
      if (sign[0] != '>') condition.most = sign == "<" ? std::nextafter(found, -kInfinity) : found;
      return sign == "!=" ? holding(Kind::kNot, std::move(condition)) : std::move(condition);
    }
    return fault("expected a range or a comparison");
  }

  Status probe(std::size_t index) {
    const SchemaField& probed = schema_.fields[index];
    if (probed.type != FieldType::kVector) return fault(quote(probed.name) + " is not a vector field");
    if (query_.probes.size() == kMostProbes) return fault(fmt::format("a query has at most {} vectors", kMostProbes));
    Result<std::string> vector = probed.vector.encode(TRY(parameter()));
    if (!vector) return fault(vector.error().message);
    query_.probes.push_back({.field = index, .vector = vector.take()});
    return {};
  }

  Status vector_option(std::string_view name) {
    const auto is = [&](std::string_view wanted) { return equals_ignore_case(name, wanted); };
    if (is("as") || is("yield_distance_as")) {
      query_.probes.back().score_name = TRY(value());
      if (query_.probes.back().score_name.empty()) return fault("expected a name");
    } else if (query_.nearest && is("ef_runtime")) {
      query_.nearest->breadth = TRY(count(1));
    } else if (!query_.nearest && is("epsilon")) {
      TRY(number());  // How far a range may be from exact, and it is exact.
    } else {
      return fault(name.empty() ? "expected an option or a closing bracket" : "unsupported option " + quote(name));
    }
    return {};
  }

  // =>{$name: value; ...}
  Status attributes() {
    const std::size_t before = at_;
    if (!accept("=>") || !accept("{")) {
      at_ = before;
      return {};
    }
    while (!accept("}")) {
      TRY(expect("$"));
      const std::string name = word();
      TRY(expect(":"));
      TRY(vector_option(name));
      accept(";");
    }
    return {};
  }

  Result<Condition> near(std::size_t index) {
    TRY(expect("["));
    TRY(expect("VECTOR_RANGE"));
    const double radius = TRY(number());
    TRY(probe(index));
    TRY(expect("]"));
    TRY(attributes());
    return Condition{.kind = Kind::kNear, .field = index, .most = radius, .probe = query_.probes.size() - 1};
  }

  Status nearest() {
    TRY(expect("["));
    TRY(expect("KNN"));
    const std::size_t wanted = TRY(count(0));
    const std::size_t index = TRY(field());
    TRY(probe(index));
    query_.probes.back().score_name = fmt::format("__{}_score", schema_.fields[index].name);
    query_.nearest = {wanted, schema_.fields[index].vector.search_breadth};
    while (!accept("]")) TRY(vector_option(word()));
    return attributes();
  }

  std::string_view text_;
  const Schema& schema_;
  Argv parameters_;
  std::size_t at_ = 0;
  std::size_t token_ = 0;  // Where the last thing looked at begins.
  Query query_;
};

}  // namespace

Result<Query> parse_query(std::string_view text, const Schema& schema, Argv parameters) {
  if (text.size() > kLongestQuery) return error("ERR the query is longer than {} bytes", kLongestQuery);
  return Parser(text, schema, parameters).run();
}

}  // namespace redoubt::server::search
