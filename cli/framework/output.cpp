#include "cli/framework/output.h"

#include <fmt/chrono.h>
#include <algorithm>
#include <cstdio>
#include <ctime>

#include "common/base/text.h"

namespace redoubt::cli {

namespace {

std::size_t width_of(const std::string& text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; }));
}

}  // namespace

void print_line(std::string_view line) {
  fmt::print("{}\n", escape_controls(line));
  std::fflush(stdout);
}

void print_table(const json::array& items, const std::vector<Column>& columns) {
  std::vector<std::vector<std::string>> rows(1);
  for (const Column& column : columns) rows[0].emplace_back(column.title);
  for (const json::value& item : items) {
    rows.emplace_back();
    for (const Column& column : columns) {
      rows.back().push_back(escape_controls(column.format(column.field.empty() ? item : item.at(column.field))));
    }
  }
  std::vector<std::size_t> widths(columns.size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string table;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i)
      table += row[i] + std::string(widths[i] - width_of(row[i]) + 2, ' ');
    table += row.back() + '\n';
  }
  fmt::print("{}", table);
}

std::string as_bytes(const json::value& count) {
  if (count.is_null()) return "-";
  auto amount = count.to_number<double>();
  if (amount < 1024) return fmt::format("{} B", amount);
  std::string_view prefixes = "KMGT";
  for (amount /= 1024; amount >= 1024 && prefixes.size() > 1; amount /= 1024) prefixes.remove_prefix(1);
  return fmt::format("{:.1f} {}iB", amount, prefixes.front());
}

std::string as_time(const json::value& unix_millis) {
  if (unix_millis.is_null()) return "-";
  const std::time_t seconds = unix_millis.as_int64() / 1000;
  return fmt::format("{:%F %T}.{:03}", fmt::localtime(seconds), unix_millis.as_int64() % 1000);
}

std::string as_yes_no(const json::value& flag) { return flag.as_bool() ? "yes" : "no"; }

std::string as_words(const json::value& texts) {
  std::string words;
  for (const json::value& word : texts.as_array()) words += (words.empty() ? "" : " ") + text_of(word);
  return words;
}

std::string progress_bar(double share) {
  constexpr int kWidth = 20;
  return fmt::format("[{:<{}}] {}%", std::string(static_cast<int>(share * kWidth), '#'), kWidth,
                     static_cast<int>(share * 100));
}

std::string progress_line(const json::value& progress, bool names_slots) {
  if (progress.is_null()) return "-";
  const auto share = [&](std::string_view done, std::string_view total) {
    return progress.at(done).to_number<double>() / std::max(1.0, progress.at(total).to_number<double>());
  };
  const double by_slots = share("slots_done", "slots_total");
  // The total of bytes is an estimate, so only the slots can say that a job is complete.
  const double done = std::max(by_slots, std::min(0.99, share("bytes_done", "bytes_total")));
  std::string line = progress_bar(done);
  if (names_slots) line += fmt::format(" of {} slots", field(progress, "slots_total"));
  if (progress.at("bytes_per_second") != 0) line += fmt::format(", {}/s", as_bytes(progress.at("bytes_per_second")));
  if (!progress.at("seconds_left").is_null()) line += fmt::format(", {} s left", field(progress, "seconds_left"));
  return line;
}

}  // namespace redoubt::cli
