// The web UI's files, compiled into the program. The build generates the definition from admin-ui/.
#pragma once

#include <span>
#include <string_view>

namespace redoubt::clusterd {

struct UiAsset {
  std::string_view path;  // Such as "/index.html". Names under "/assets/" hold a hash of their content.
  std::string_view content_type;
  std::string_view bytes;
};

std::span<const UiAsset> ui_assets();

}  // namespace redoubt::clusterd
