#include "cli/framework/command.h"

#include <CLI/CLI.hpp>

#include "common/base/text.h"
#include "common/base/version.h"

namespace redoubt::cli {

namespace {

constexpr const char* kFooter = R"(Examples:
  redoubt demo --failover
  redoubt group create orders 10.0.0.1:6379 10.0.0.2:6379 10.0.0.3:6379
  redoubt doctor

The token comes from --token-file, REDOUBT_TOKEN or REDOUBT_ADMIN_TOKEN.
On a host that `redoubt host init` or `join` has set up, root needs none.

Exit status: 0 done, 1 refused or failed, 2 bad usage, 3 no answer or no quorum,
4 token missing or not allowed, 5 the fleet needs attention.)";

// Letter case does not matter, and yes and no stand for on and off. Any other word is left for the check to refuse.
std::string as_choice(const std::vector<std::string>& choices, const std::string& word) {
  for (const std::string& choice : choices) {
    const std::string_view synonym = choice == "on" ? "yes" : choice == "off" ? "no" : std::string_view(choice);
    if (equals_ignore_case(word, choice) || equals_ignore_case(word, synonym)) return choice;
  }
  return word;
}

void declare(CLI::App& app, const Option& option) {
  const std::string name(option.name);
  const std::string help(option.help);
  if (option.kind == Option::Kind::kFlag) {
    app.add_flag(name, help)->disable_flag_override();
    return;
  }
  CLI::Option* declared = app.add_option(name, help)->required(option.required)->type_name("TEXT");
  if (option.kind == Option::Kind::kTexts)
    declared->expected(1, -1)->allow_extra_args(!name.starts_with('-'))->take_all();
  if (option.kind == Option::Kind::kInteger) {
    declared->type_name("NUMBER")->check([](const std::string& text) {
      return parse_integer(text).value_or(-1) >= 0 ? "" : quote(text) + " is not a whole number";
    });
  }
  if (option.choices.empty()) return;
  declared->transform([choices = option.choices](const std::string& word) { return as_choice(choices, word); });
  declared->check(CLI::IsMember(option.choices));
}

void collect(const CLI::App& app, const std::vector<Option>& options, Arguments& arguments) {
  for (const Option& option : options) {
    const CLI::Option* declared = app.get_option(std::string(option.name));
    if (declared->count() > 0) arguments.set(option.name, declared->results());
  }
}

int report(const Outcome& outcome) {
  if (outcome) return 0;
  std::fflush(stdout);
  if (!outcome.error().message.empty()) fmt::print(stderr, "redoubt: {}\n", escape_controls(outcome.error().message));
  return static_cast<int>(outcome.error().code);
}

}  // namespace

std::vector<Option> common_options() {
  return {text("--url", "The cluster daemon. The default is REDOUBT_URL, this host's own, or http://127.0.0.1:8080."),
          text("--token-file", "A file that holds the token."),
          text("--cacert", "For TLS, the authorities to trust. The default is REDOUBT_CACERT, or the system's."),
          text("--cert", "For TLS, a client certificate. The default is REDOUBT_CERT."),
          text("--key", "The client certificate's key. The default is REDOUBT_KEY."),
          flag("--json", "Print JSON, for scripts."),
          flag("--yes", "Do not ask before a disruptive step.")};
}

int run_command_line(const Commands& commands, int argc, const char* const* argv) {
  CLI::App root("Operates a Redoubt fleet.", "redoubt");
  root.set_version_flag("--version", fmt::format("redoubt {}", version()));
  root.footer(kFooter)->require_subcommand(0, 1)->fallthrough();
  for (const Option& option : common_options()) declare(root, option);

  std::map<std::string_view, CLI::App*> apps;
  for (const Command& command : commands) {
    const std::size_t space = command.path.find(' ');
    CLI::App& parent = space == std::string_view::npos ? root : *apps.at(command.path.substr(0, space));
    CLI::App& app = *parent.add_subcommand(std::string(command.path.substr(space + 1)), std::string(command.summary));
    app.footer(fmt::format("Example:\n  {}\n\nSee redoubt --help for --url, --token-file, TLS, --json and --yes.",
                           command.example));
    for (const Option& option : command.options) declare(app, option);
    apps[command.path] = &app;
  }

  try {
    root.parse(argc, argv);
  } catch (const CLI::ParseError& failure) {
    return root.exit(failure) == 0 ? 0 : static_cast<int>(Exit::kUsage);
  }
  for (const Command& command : commands) {
    if (!command.run || !apps[command.path]->parsed()) continue;
    Arguments arguments;
    collect(root, common_options(), arguments);
    collect(*apps[command.path], command.options, arguments);
    return report(command.run(arguments));
  }
  fmt::print(stderr, "{}", root.help());
  return static_cast<int>(Exit::kUsage);
}

}  // namespace redoubt::cli
