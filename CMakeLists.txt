cmake_minimum_required(VERSION 3.25)
project(Redoubt VERSION 0.1.0 LANGUAGES CXX)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Parts.cmake)

# Ninja starts jobs in this order. The console's packages come over the network, so they go first, and the node's many
# small units go last, where they keep every core busy to the end.
add_subdirectory(admin-ui)
add_subdirectory(cli)
add_subdirectory(sentinel)
add_subdirectory(common)
add_subdirectory(clusterd)
add_subdirectory(proxy)
add_subdirectory(server)
add_subdirectory(packaging)

option(BUILD_TESTING "Define the test programs, which need GoogleTest and RapidCheck" ON)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
