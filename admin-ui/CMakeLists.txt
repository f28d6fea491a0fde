file(GLOB_RECURSE ui_sources CONFIGURE_DEPENDS src/* public/*)
set(ui_assets ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)

add_custom_command(
  OUTPUT ${ui_assets}
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/lib/build-ui ${ui_assets}
  DEPENDS ${ui_sources} index.html package-lock.json tsconfig.json vite.config.js embed.js
  COMMENT "Bundling the web UI"
  VERBATIM)

add_library(redoubt_ui_assets STATIC ${ui_assets})
target_include_directories(redoubt_ui_assets PRIVATE ${PROJECT_SOURCE_DIR})
