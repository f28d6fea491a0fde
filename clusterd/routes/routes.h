// Every route under /api/v1. Each of these functions is in the file of its name: add_group_routes in group_routes.cpp.
#pragma once

#include "clusterd/routes/context.h"

namespace redoubt::clusterd {

class Access;
class EventFeed;

void add_fleet_routes(RouteTable& routes, const Context& context);
void add_summary_routes(RouteTable& routes, const Context& context);
void add_group_routes(RouteTable& routes, const Context& context);
void add_source_routes(RouteTable& routes, const Context& context);
void add_source_survey_routes(RouteTable& routes, const Context& context);
void add_cutover_routes(RouteTable& routes, const Context& context);
void add_member_routes(RouteTable& routes, const Context& context);
void add_host_routes(RouteTable& routes, const Context& context);
void add_loss_routes(RouteTable& routes, const Context& context);
void add_inspection_routes(RouteTable& routes, const Context& context);
void add_settings_routes(RouteTable& routes, const Context& context);
void add_key_scan_routes(RouteTable& routes, const Context& context);
void add_cluster_routes(RouteTable& routes, const Context& context);
void add_resharding_routes(RouteTable& routes, const Context& context);
void add_placement_routes(RouteTable& routes, const Context& context);
void add_placement_preview_route(RouteTable& routes, const Context& context);
void add_backup_routes(RouteTable& routes, const Context& context);
void add_restore_routes(RouteTable& routes, const Context& context);
void add_job_routes(RouteTable& routes, const Context& context);
void add_event_routes(RouteTable& routes, const Context& context, EventFeed& feed);
void add_access_routes(RouteTable& routes, Access& access);
void add_audit_routes(RouteTable& routes, const Context& context);

}  // namespace redoubt::clusterd
