// Text for people. Control characters are escaped, so a name cannot steer the terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/framework/api.h"

namespace redoubt::cli {

void print_line(std::string_view line = "");

struct Column {
  std::string_view title;
  std::string_view field;  // Empty for the whole item.
  std::string (*format)(const json::value&) = text_of;
};

void print_table(const json::array& items, const std::vector<Column>& columns);

std::string as_bytes(const json::value& count);  // "1.5 MiB"
std::string as_time(const json::value& unix_millis);
std::string as_yes_no(const json::value& flag);
std::string as_words(const json::value& texts);

std::string progress_bar(double share);  // "[#####     ] 50%"
// From a job's `progress`: "[#####     ] 50% of 8192 slots, 1.5 MiB/s, 3 s left".
// A backup or a restore goes by its bytes, and does not name the slots.
std::string progress_line(const json::value& progress, bool names_slots);

}  // namespace redoubt::cli
