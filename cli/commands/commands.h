#pragma once

#include "cli/framework/command.h"

namespace redoubt::cli {

void add_overview_commands(Commands& commands);  // status, doctor, events, failovers, explain
void add_group_commands(Commands& commands);     // group, node
void add_loss_commands(Commands& commands);
void add_cluster_commands(Commands& commands);  // cluster, job
void add_source_commands(Commands& commands);   // follow, cutover and the like, of both
void add_import_command(Commands& commands);
void add_host_commands(Commands& commands);       // host, resilience
void add_placement_commands(Commands& commands);  // spare, host drain, balance, repair
void add_admin_commands(Commands& commands);      // sentinel, token, audit
void add_backup_commands(Commands& commands);     // backup, restore, check
void add_stored_backup_commands(Commands& commands);
void add_apply_command(Commands& commands);
void add_export_command(Commands& commands);
void add_ready_command(Commands& commands);
void add_setup_commands(Commands& commands);  // host init, join, invite, update
void add_certs_command(Commands& commands);
void add_demo_command(Commands& commands);

}  // namespace redoubt::cli
