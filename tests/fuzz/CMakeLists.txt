# Each file in targets/ becomes the program fuzz_NAME. The preset `fuzz` drives it with libFuzzer. In any other it is a
# test that replays the target's seeds and findings.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)

# A library of only these sources of PART, with that part's dependencies, since instrumented code is slow to compile.
function(fuzzed_library name part)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/${part}/)
  list(TRANSFORM ARGN APPEND .cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  get_target_property(libraries redoubt_${part} LINK_LIBRARIES)
  list(TRANSFORM libraries REPLACE redoubt_common fuzzed_common)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${libraries})
endfunction()

if(CMAKE_BUILD_TYPE STREQUAL "Fuzz")
  set_source_files_properties(${PROJECT_SOURCE_DIR}/common/base/version.cpp
                              PROPERTIES COMPILE_DEFINITIONS REDOUBT_VERSION="${PROJECT_VERSION}")
  fuzzed_library(fuzzed_common common aof/* base/allocation base/buffer_memory base/byte_buffer base/check base/files
                 base/random base/result base/slot base/text base/version config/settings config/statement memory/*
                 packed/* rdb/* resp/* control/user_rules)
  fuzzed_library(fuzzed_server server data/keyspace/allocator data/keyspace/hash* data/keyspace/key_table data/keyspace/long_string
                 data/keyspace/object data/keyspace/record features/memory/ceilings durability/persistence/codec durability/persistence/own_object durability/persistence/position
                 durability/persistence/snapshot features/types/*/*_filter features/types/*/*codec* features/types/collection/packed_members features/types/filter/*
                 features/types/hash/field_table features/types/hash/hash features/types/list/chunk* features/types/list/list features/types/set/*set
                 features/types/sorted_set/rank_tree features/types/sorted_set/sorted_set features/types/stream/consumer_group
                 features/types/stream/entry_log features/types/stream/producers features/types/stream/stream features/types/stream/stream_id
                 features/types/vector_set/vector_format features/types/vector_set/vector_set data/vector/*)
  fuzzed_library(fuzzed_control common base/slot_set control/handshake control/messages net/address topology/*)
  fuzzed_library(fuzzed_sentinel sentinel core/codec)
  fuzzed_library(fuzzed_search server engine/args engine/errors features/search/index features/search/matcher features/search/query
                 features/search/schema)
  target_link_libraries(fuzzed_control PUBLIC fuzzed_common)
  target_link_libraries(fuzzed_sentinel PUBLIC fuzzed_control)
  target_link_libraries(fuzzed_search PUBLIC fuzzed_server)
  # Drops the functions that call into sources which are left out. mold keeps any function that has coverage counters.
  add_link_options(-fsanitize=fuzzer -fuse-ld=bfd -Wl,--gc-sections,-z,start-stop-gc)
  set(driver libfuzzer)
else()
  add_library(fuzzed_common ALIAS redoubt_common)
  add_library(fuzzed_sentinel ALIAS redoubt_sentinel)
  add_library(fuzzed_server ALIAS redoubt_server)
  add_library(fuzzed_search ALIAS redoubt_server)
  set(driver replay)
endif()

foreach(name libfuzzer replay)
  add_library(fuzz_${name} OBJECT ${name}.cpp)
  target_link_libraries(fuzz_${name} PUBLIC fuzzed_common)
endforeach()
add_library(fuzz_values STATIC values.cpp)
target_link_libraries(fuzz_values PUBLIC fuzzed_server)

function(fuzz_targets library)
  foreach(name ${ARGN})
    add_executable(fuzz_${name} targets/${name}.cpp)
    target_link_libraries(fuzz_${name} PRIVATE fuzz_${driver} ${library})
    if(driver STREQUAL "replay")
      file(GLOB findings CONFIGURE_DEPENDS findings/${name}/*)
      add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${findings} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    endif()
  endforeach()
endfunction()

fuzz_targets(fuzzed_common aof aof_manifest conf resp_reply resp_request user_rules)
fuzz_targets(fuzzed_sentinel control)
fuzz_targets(fuzzed_server memory_limits vector_filter)
fuzz_targets(fuzzed_search search_query)
fuzz_targets(fuzz_values filter_chunks rdb restore)
