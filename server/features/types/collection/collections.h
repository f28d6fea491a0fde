#pragma once

namespace redoubt::server {

class Server;

// Sets, hashes, lists, sorted sets, geo and SORT: their commands, codecs and settings.
void add_collections(Server& server);

// The parts that it is made of.
void add_set_commands(Server& server);
void add_set_algebra_commands(Server& server);
void add_hash_commands(Server& server);
void add_hash_expiry_commands(Server& server);
void add_list_commands(Server& server);
void add_list_pop_commands(Server& server);
void add_sorted_set_commands(Server& server);
void add_sorted_set_range_commands(Server& server);
void add_sorted_set_pop_commands(Server& server);
void add_sorted_set_algebra_commands(Server& server);
void add_geo_commands(Server& server);
void add_geo_search_commands(Server& server);
void add_sort_commands(Server& server);
void register_collection_codecs();

}  // namespace redoubt::server
