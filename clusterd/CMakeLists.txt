redoubt_part(clusterd PROGRAM redoubt-clusterd LIBRARIES redoubt_common redoubt_ui_assets PkgConfig::CURL
             PkgConfig::ZSTD PkgConfig::PUGIXML)
