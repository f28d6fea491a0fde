find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)

# The unit tests and the simulator, without the programs or the fuzz targets.
add_custom_target(unit_tests)

# Builds every source under FOLDER as one test program.
function(redoubt_tests name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${name} ${sources})
  redoubt_compile_by_folder(${name} ${sources})
  add_dependencies(unit_tests ${name})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
  target_link_libraries(${name} PRIVATE ${ARGN} GTest::gtest_main ${RAPIDCHECK})
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS unit)
endfunction()

foreach(part common server sentinel clusterd proxy cli)
  redoubt_tests(${part}_tests unit/${part} redoubt_${part})
endforeach()

# The simulator runs the real programs together.
redoubt_tests(simulator sim redoubt_sentinel redoubt_server redoubt_clusterd redoubt_proxy)

add_subdirectory(fuzz)
