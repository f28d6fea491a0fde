redoubt_part(common LIBRARIES Boost::json Boost::url OpenSSL::SSL yaml-cpp fmt::fmt spdlog::spdlog
             PkgConfig::LZF PkgConfig::SYSTEMD Threads::Threads)
set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS REDOUBT_VERSION="${PROJECT_VERSION}")
