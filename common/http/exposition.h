// Metrics in Prometheus's text format.
#pragma once

#include <fmt/format.h>

#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>

namespace redoubt::http {

constexpr std::string_view kExpositionType = "text/plain; version=0.0.4; charset=utf-8";

inline std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text + '"';
}

// Gathers each metric's samples under its one header, whatever order they come in. Names must outlive it.
class Exposition {
 public:
  template <typename Number>
  void add(std::string_view name, std::string_view help, const std::string& labels, Number value) {
    std::string& text = metrics_[name];
    if (text.empty()) {
      text = fmt::format("# HELP redoubt_{0} {1}\n# TYPE redoubt_{0} {2}\n", name, help,
                         name.ends_with("_total") ? "counter" : "gauge");
    }
    // A large fleet has some 300,000 samples, so each is appended in place.
    text.append("redoubt_").append(name);
    if (!labels.empty()) text.append(1, '{').append(labels).append(1, '}');
    text += ' ';
    if constexpr (std::is_integral_v<Number>) {
      const fmt::format_int digits(+value);
      text.append(digits.data(), digits.size());
    } else {
      text += fmt::to_string(value);
    }
    text += '\n';
  }

  std::string text() const {
    std::map<std::string_view, std::string_view> by_name;
    std::size_t size = 0;
    for (const auto& [name, metric] : metrics_) {
      by_name[name] = metric;
      size += metric.size();
    }
    std::string all;
    all.reserve(size);
    for (const auto& [name, metric] : by_name) all += metric;
    return all;
  }

 private:
  std::unordered_map<std::string_view, std::string> metrics_;
};

}  // namespace redoubt::http
