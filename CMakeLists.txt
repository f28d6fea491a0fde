cmake_minimum_required(VERSION 3.25)
project(Redoubt VERSION 0.1.0 LANGUAGES CXX)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Parts.cmake)

add_subdirectory(common)
add_subdirectory(server)
add_subdirectory(sentinel)
add_subdirectory(admin-ui)
add_subdirectory(clusterd)
add_subdirectory(cli)
add_subdirectory(packaging)

enable_testing()
add_subdirectory(tests)
