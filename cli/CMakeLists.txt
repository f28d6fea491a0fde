# Its heavy work, such as reading RDB files, is done by common. Optimising the rest further only slows the build.
add_compile_options($<$<CONFIG:Release>:-Og>)

redoubt_part(cli PROGRAM redoubt LIBRARIES redoubt_common CLI11::CLI11 absl::time)
