// INFO's text. Any number of subsystems add fields to a section.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace redoubt::server {

class InfoWriter {
 public:
  explicit InfoWriter(std::string& text) : text_(text) {}

  template <typename Value>
  void field(std::string_view name, const Value& value) {
    if constexpr (std::is_same_v<Value, bool>) {
      line(name, value ? "1" : "0");
    } else {
      line(name, fmt::format("{}", value));
    }
  }

 private:
  void line(std::string_view name, std::string_view value);

  std::string& text_;
};

class Info {
 public:
  // `section` is a title: "Replication". Redis's sections come first, in its order.
  void add(std::string_view section, std::function<void(InfoWriter&)> write);
  // `wanted` are INFO's arguments.
  std::string render(std::span<const std::string_view> wanted) const;

 private:
  struct Section {
    std::string_view title;
    bool by_default = true;
    std::vector<std::function<void(InfoWriter&)>> writers;
  };

  std::vector<Section> sections_ = {
      {"Server"},  {"Clients"}, {"Memory"},  {"Persistence"},         {"Stats"},      {"Replication"},
      {"CPU"},     {"Hotkeys"}, {"Modules"}, {"Commandstats", false}, {"Errorstats"}, {"Latencystats", false},
      {"Cluster"}, {"Keyspace"}};
};

}  // namespace redoubt::server
