#include <cstdio>

#include "cli/commands/commands.h"
#include "cli/framework/completion.h"

int main(int argc, char** argv) {
  using namespace redoubt::cli;
  Commands commands;
  add_demo_command(commands);
  add_overview_commands(commands);
  add_group_commands(commands);
  add_cluster_commands(commands);
  add_source_commands(commands);
  add_import_command(commands);
  add_host_commands(commands);
  add_placement_commands(commands);
  add_apply_command(commands);
  add_export_command(commands);
  add_ready_command(commands);
  add_backup_commands(commands);
  add_stored_backup_commands(commands);
  add_admin_commands(commands);
  add_setup_commands(commands);
  add_certs_command(commands);
  commands.push_back({"completion",
                      "Print a script that completes these commands.",
                      {required(choice("shell", {"bash", "zsh", "fish"}, "The shell."))},
                      "source <(redoubt completion bash)",
                      [&](const Arguments& arguments) {
                        fmt::print("{}", completion_script(commands, arguments.text("shell")));
                        return Outcome();
                      }});
  try {
    return run_command_line(commands, argc, argv);
  } catch (const std::exception& failure) {
    // Reading a field throws if a server of another release, or another server altogether, has left it out.
    std::fprintf(stderr, "redoubt: an answer or a file was not as expected: %s\n", failure.what());
    return static_cast<int>(Exit::kFailed);
  }
}
