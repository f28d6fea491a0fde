// The words of a TEXT field. Hashes and queries are split by the same rules, so matching is a search for bytes.
// - ASCII's spaces and punctuation end a word, but for the underscore and a character that follows a backslash.
// - ASCII letters are put in lower case. Nothing is stemmed.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace redoubt::server::search {

using StopWords = std::set<std::string, std::less<>>;

// Stands before and after each word in a list of words, and is never part of one.
constexpr char kWordEdge = '\n';

const StopWords& default_stop_words();
bool is_word_character(char c);
// The list of the words of `text` that are not stop words. It is empty if there is none.
std::string list_words(std::string_view text, const StopWords& stop_words);
// `part` is a list, whose first or last edge may be missing.
bool has_words(std::string_view list, std::string_view part);

}  // namespace redoubt::server::search
