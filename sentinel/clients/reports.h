// A sentinel's knowledge in the forms that Sentinel clients parse.
#pragma once

#include "sentinel/clients/client_service.h"

namespace redoubt::sentinel {

void write_primary(resp::Writer& reply, const GroupWatch& watch);
void write_replicas(resp::Writer& reply, const GroupWatch& watch);
void write_sentinels(resp::Writer& reply, const GroupWatch& watch);
void write_voters(resp::Writer& reply, const Sentinel& sentinel);
std::string info_text(const ClientService& service, const Sentinel& sentinel, resp::Argv sections);

}  // namespace redoubt::sentinel
