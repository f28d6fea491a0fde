#pragma once

namespace redoubt::server {

class Info;

// INFO's CPU section, which describes the whole process.
void add_cpu_info(Info& sections);

}  // namespace redoubt::server
