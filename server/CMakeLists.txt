# Sanitizers bring their own allocator.
if(NOT REDOUBT_SANITIZE)
  set(allocator PkgConfig::JEMALLOC)
endif()

redoubt_part(server PROGRAM redoubt-server
             LIBRARIES redoubt_common absl::btree absl::flat_hash_map absl::flat_hash_set PkgConfig::XXHASH
                       PkgConfig::LUA ${LUA_CJSON} ${LUA_BITOP} ${allocator})
