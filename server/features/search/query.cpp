#include "server/features/search/query.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace redoubt::server::search {
namespace {

using Kind = Condition::Kind;
using TextFields = std::shared_ptr<const std::vector<std::size_t>>;

constexpr int kDeepestNesting = 64;
constexpr std::size_t kLongestQuery = 64 * 1024;
constexpr std::size_t kMostProbes = 16;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Between words, as good as spaces.
constexpr std::string_view kFillers = ".,;!?/&#^+`";

Condition holding(Kind kind, Condition part) {
  Condition whole{.kind = kind};
  whole.parts.push_back(std::move(part));
  return whole;
}

// Stop words match nothing by themselves, and beside other conditions they are left out.
Condition simplified(Condition list) {
  std::erase_if(list.parts, [](const Condition& part) { return part.kind == Kind::kStopWords; });
  if (list.parts.empty()) return {.kind = Kind::kStopWords};
  return std::move(list.parts.size() == 1 ? list.parts.front() : list);
}

TextFields text_fields_of(const Schema& schema) {
  std::vector<std::size_t> fields;
  for (std::size_t i = 0; i < schema.fields.size(); ++i) {
    if (schema.fields[i].type == FieldType::kText) fields.push_back(i);
  }
  return std::make_shared<std::vector<std::size_t>>(std::move(fields));
}

class Parser {
 public:
  Parser(std::string_view text, const Schema& schema, Argv parameters, Dialect dialect)
      : text_(text), schema_(schema), parameters_(parameters), dialect_(dialect) {}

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
      if (text_[at_] == '\\' && at_ + 1 < text_.size()) {
        ++at_;
      } else if (!is_word_character(text_[at_]) && others.find(text_[at_]) == std::string_view::npos) {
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
  Result<std::size_t> field(std::string_view sign = "@") {
    TRY(expect(sign));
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
    if (rest().starts_with('*') && !is_at_word(at_ + 1)) {
      ++at_;
      return Condition{};
    }
    if (accept("-")) return holding(Kind::kNot, TRY(term(depth + 1)));
    if (accept("(")) {
      const TextFields outer = scope_;
      Condition inner = TRY(any_of(depth + 1));
      scope_ = outer;
      TRY(expect(")"));
      return inner;
    }
    if (!rest().starts_with('@')) return words();
    const std::size_t index = TRY(field());
    const FieldType type = schema_.fields[index].type;
    if (type == FieldType::kText) return in_text_fields(index, depth);
    if (dialect_ == Dialect::kUnstated) scope_ = all_text_;
    if (type == FieldType::kNumeric && !rest().starts_with(':')) return comparison(index);
    TRY(expect(":"));
    if (type == FieldType::kTag) return tags(index);
    return type == FieldType::kNumeric ? range(index) : near(index);
  }

  // @a|b:condition
  Result<Condition> in_text_fields(std::size_t first, int depth) {
    std::vector<std::size_t> fields = {first};
    while (rest().starts_with('|')) {
      const std::size_t next = TRY(field("|"));
      if (schema_.fields[next].type != FieldType::kText) return fault("expected a TEXT field");
      if (std::ranges::count(fields, next) == 0) fields.push_back(next);
    }
    TRY(expect(":"));
    const TextFields outer = std::exchange(scope_, std::make_shared<std::vector<std::size_t>>(std::move(fields)));
    const bool reaches_on = dialect_ == Dialect::kUnstated && !rest().starts_with('(');
    Result<Condition> inner = term(depth + 1);
    if (!reaches_on) scope_ = outer;
    return inner;
  }

  bool is_at(std::string_view any) const {
    return at_ < text_.size() && any.find(text_[at_]) != std::string_view::npos;
  }
  bool is_at_word(std::size_t at) const {
    return at < text_.size() && (is_word_character(text_[at]) || (text_[at] == '\\' && at + 1 < text_.size()));
  }

  Result<Condition> having(std::string list) {
    if (list.empty()) return Condition{.kind = Kind::kStopWords};
    // A long parameter could be named many times.
    if ((word_bytes_ += list.size()) > 2 * kLongestQuery) return fault("the query's words are too long");
    return Condition{.kind = Kind::kWords, .words = std::move(list), .text_fields = scope_};
  }

  Result<Condition> words() {
    if (is_at("%~") || rest().starts_with("w'")) return fault("fuzzy, optional and w'' terms are not supported");
    if (is_at("$")) return having(list_words(TRY(parameter()), schema_.stop_words()));
    if (is_at("\"'")) return quoted_words();
    const std::size_t start = at_;
    while (is_at(kFillers)) ++at_;
    const bool open_start = is_at("*");
    if (open_start) ++at_;
    while (is_at_word(at_)) at_ += text_[at_] == '\\' ? 2 : 1;
    const bool open_end = at_ > start && is_at("*");
    const std::string_view found = text_.substr(start, at_ - start);
    std::string list = open_start || open_end ? list_words(found, {}) : list_words(found, schema_.stop_words());
    if (open_end) ++at_;
    if (open_end && !list.empty()) list.pop_back();
    if (open_start) list.erase(0, 1);
    while (is_at(kFillers) || is_at("'")) ++at_;
    if (at_ == start) return fault("expected a condition");
    return having(std::move(list));
  }

  Result<Condition> quoted_words() {
    const std::string_view mark = text_.substr(at_, 1);
    const std::size_t start = ++at_;
    while (at_ < text_.size() && !is_at(mark)) at_ += text_[at_] == '\\' ? 2 : 1;
    const std::string_view inside = text_.substr(start, at_ - start);
    TRY(expect(mark));
    if (inside.empty()) return fault("expected a word");
    const std::string list = list_words(inside, schema_.stop_words());
    if (mark == "\"" || dialect_ == Dialect::kSecond) return having(list);
    Condition all{.kind = Kind::kAnd};
    for (std::size_t edge = 0; edge + 1 < list.size();) {
      const std::size_t before = std::exchange(edge, list.find(kWordEdge, edge + 1));
      all.parts.push_back(TRY(having(list.substr(before, edge - before + 1))));
    }
    return simplified(std::move(all));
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
    } else if (query_.nearest && is("hybrid_policy")) {
      const std::string policy = to_lower(TRY(value()));
      if (policy != "batches" && policy != "adhoc_bf") return fault("expected BATCHES or ADHOC_BF");
      query_.nearest->policy = policy == "batches" ? Query::Nearest::Policy::kGraph : Query::Nearest::Policy::kScan;
    } else if (query_.nearest && is("batch_size")) {
      TRY(count(1));  // The graph is filtered as it is walked, so there are no batches.
    } else if (is(query_.nearest ? "shard_k_ratio" : "epsilon")) {
      TRY(number());  // Leave to be less exact, which is not taken.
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
  Dialect dialect_;
  const TextFields all_text_ = text_fields_of(schema_);
  TextFields scope_ = all_text_;  // Where words are looked for.
  std::size_t word_bytes_ = 0;
  std::size_t at_ = 0;
  std::size_t token_ = 0;  // Where the last thing looked at begins.
  Query query_;
};

}  // namespace

Result<Query> parse_query(std::string_view text, const Schema& schema, Argv parameters, Dialect dialect) {
  if (text.size() > kLongestQuery) return error("ERR the query is longer than {} bytes", kLongestQuery);
  return Parser(text, schema, parameters, dialect).run();
}

}  // namespace redoubt::server::search
