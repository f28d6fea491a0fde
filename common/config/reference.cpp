#include "common/config/reference.h"

#include <algorithm>

namespace redoubt::config {
namespace {

std::vector<const Setting*> by_name(const Settings& settings) {
  std::vector<const Setting*> sorted;
  for (const Setting& setting : settings.all()) sorted.push_back(&setting);
  std::ranges::sort(sorted, {}, &Setting::name);
  return sorted;
}

std::string table_cell(std::string_view text) {
  std::string cell;
  for (const char c : text) {
    if (c == '|') cell += '\\';
    cell += c;
  }
  return cell;
}

}  // namespace

std::string help_text(const Settings& settings, const Program& program) {
  std::string text = fmt::format(
      "Usage: {0} [FILE.conf | FILE.yaml] [--NAME VALUE...]...\n"
      "       {0} --help | --version | --reference\n\n{1}\n\nSettings, with their defaults. Flags override the file.\n",
      program.name, program.summary);
  for (const Setting* setting : by_name(settings)) {
    text += fmt::format("  --{} {}\n      {}\n", setting->name, spell_word(setting->default_value), setting->help);
  }
  for (const Directive& directive : settings.directives()) {
    text += fmt::format("  --{} ...\n      {}\n", directive.name, directive.help);
  }
  return text;
}

std::string reference_text(const Settings& settings, const Program& program) {
  std::string text = fmt::format("## {}\n\n| Setting | Default | Meaning |\n|---|---|---|\n", program.name);
  for (const Setting* setting : by_name(settings)) {
    text += fmt::format("| `{}`{} | {} | {}{} |\n", setting->name,
                        setting->alias.empty() ? "" : fmt::format(", `{}`", setting->alias),
                        setting->default_value.empty() ? "" : fmt::format("`{}`", table_cell(setting->default_value)),
                        table_cell(setting->help), setting->startup_only ? " Start-up only." : "");
  }
  for (const Directive& directive : settings.directives()) {
    text += fmt::format("| `{}` | | {} |\n", directive.name, table_cell(directive.help));
  }
  std::vector<std::string_view> ignored = settings.ignored();
  std::erase_if(ignored, [&](std::string_view name) { return settings.find(name) || settings.find_directive(name); });
  std::ranges::sort(ignored);
  if (!ignored.empty()) text += "\nAccepted with a warning, and without effect:";
  for (const std::string_view& name : ignored) {
    text += fmt::format(" `{}`{}", name, &name == &ignored.back() ? ".\n" : ",");
  }
  return text;
}

}  // namespace redoubt::config
