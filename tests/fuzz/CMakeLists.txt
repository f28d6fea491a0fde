# Each file in targets/ becomes the program fuzz_NAME. The preset `fuzz` drives it with libFuzzer. In any other it is a
# test that replays the target's seeds and findings.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)

if(CMAKE_BUILD_TYPE STREQUAL "Fuzz")
  add_link_options(-fsanitize=fuzzer)
  set(driver libfuzzer)
else()
  set(driver replay)
endif()

foreach(name libfuzzer replay)
  add_library(fuzz_${name} OBJECT ${name}.cpp)
  target_link_libraries(fuzz_${name} PUBLIC redoubt_common)
endforeach()
add_library(fuzz_values STATIC values.cpp)
target_link_libraries(fuzz_values PUBLIC redoubt_server)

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

fuzz_targets(redoubt_common aof aof_manifest conf history join resp_reply resp_request routes tunnel_link
             tunnel_messages user_rules)
fuzz_targets(redoubt_cli fleet_file)
fuzz_targets(redoubt_clusterd backup_catalog backup_object s3_replies source_replies)
fuzz_targets(redoubt_sentinel control etcd_rows key_file)
fuzz_targets(redoubt_server memory_limits pulse search_query session_notes vector_filter)
fuzz_targets(fuzz_values filter_chunks rdb restore)
