// Carries the difference between two versions of a user's rules over to a third, which commands have changed.
// Nothing is granted that the difference does not add; where rules cannot be compared, the result allows less.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace redoubt::server {

// The words of UserRules::passwords that `now` has and `was` lacks.
std::vector<std::string_view> added_passwords(std::string_view was, std::string_view now);

// Each takes and gives that part of UserRules.
std::string edit_passwords(std::string_view was, std::string_view now, std::string_view present);
std::string edit_permissions(std::string_view was, std::string_view now, std::string_view present);

}  // namespace redoubt::server
