#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/config/settings.h"
#include "common/config/statement.h"
#include "common/config/yaml_text.h"

namespace redoubt::config {
namespace {

// Nested keys join with hyphens: `tls: {port: 6380}` is `tls-port 6380`.
class YamlReader {
 public:
  YamlReader(std::string_view path, const Settings& settings) : path_(path), settings_(settings) {}

  Status read_map(const YAML::Node& map, const std::string& prefix, int depth) {
    // An alias can make a map hold itself.
    if (depth > kMaxDepth) return error("{}: keys are nested too deeply", origin(map));
    for (const auto& entry : map) {
      std::string name = prefix + to_lower(entry.first.Scalar());
      std::ranges::replace(name, '_', '-');
      if (entry.second.IsMap()) {
        TRY(read_map(entry.second, name + "-", depth + 1));
      } else {
        TRY(read_value({.name = name, .origin = origin(entry.first)}, entry.second));
      }
    }
    return {};
  }

  Statements take() { return std::move(statements_); }

 private:
  static constexpr int kMaxDepth = 4;

  std::string origin(const YAML::Node& node) const { return fmt::format("{}:{}", path_, node.Mark().line + 1); }

  Status read_value(Statement statement, const YAML::Node& value) {
    const Setting* setting = settings_.find(statement.name);
    if (value.IsScalar()) return add_scalar(std::move(statement), setting, value);
    const bool item_is_statement = (setting == nullptr || setting->repeatable) && value.size() > 0;
    for (const YAML::Node& item : value) {
      if (!item.IsScalar()) return error("{}: '{}' takes a list of plain values", origin(item), statement.name);
      if (item_is_statement) {
        TRY(add_scalar({.name = statement.name, .origin = origin(item)}, setting, item));
      } else {
        statement.words.push_back(item.Scalar());
      }
    }
    if (!item_is_statement) statements_.push_back(std::move(statement));
    return {};
  }

  Status add_scalar(Statement statement, const Setting* setting, const YAML::Node& value) {
    const bool is_switch = setting != nullptr && (setting->default_value == "yes" || setting->default_value == "no");
    if (bool on = false; is_switch && YAML::convert<bool>::decode(value, on)) {
      statement.words = {on ? "yes" : "no"};
    } else if (settings_.find_directive(statement.name) != nullptr) {
      auto words = split_words(value.Scalar());
      if (!words) return error("{}: unbalanced quotes", statement.origin);
      statement.words = std::move(*words);
    } else {
      statement.words = {value.Scalar()};
    }
    statements_.push_back(std::move(statement));
    return {};
  }

  std::string_view path_;
  const Settings& settings_;
  Statements statements_;
};

}  // namespace

Result<Statements> parse_yaml(const std::string& text, std::string_view path, const Settings& settings) {
  YamlReader reader(path, settings);
  const std::string lines = with_line_feeds(text);
  try {
    for (const YAML::Node& document : YAML::LoadAll(lines)) {
      if (document.IsNull()) continue;
      if (!document.IsMap()) {
        return error("{}:{}: expected lines like `name: value`{}", path, document.Mark().line + 1, yaml_hint(lines));
      }
      TRY(reader.read_map(document, "", 0));
    }
  } catch (const YAML::Exception& failure) {
    return error("{}:{}: {}{}", path, failure.mark.line + 1, failure.msg, yaml_hint(lines));
  }
  return reader.take();
}

std::string yaml_entry(std::string_view name, std::span<const std::string> values) {
  YAML::Emitter out;
  out << YAML::BeginMap << std::string(name);
  if (values.size() != 1) out << YAML::BeginSeq;
  for (const std::string& value : values) out << value;
  if (values.size() != 1) out << YAML::EndSeq;
  out << YAML::EndMap;
  return std::string(out.c_str()) + "\n";
}

}  // namespace redoubt::config
