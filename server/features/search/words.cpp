#include "server/features/search/words.h"

#include <cctype>
#include <cstring>

namespace redoubt::server::search {

const StopWords& default_stop_words() {
  static const StopWords kEnglish = {"a",    "an",   "and",  "are",  "as",   "at",    "be",   "but",   "by",
                                     "for",  "if",   "in",   "into", "is",   "it",    "no",   "not",   "of",
                                     "on",   "or",   "such", "that", "the",  "their", "then", "there", "these",
                                     "they", "this", "to",   "was",  "will", "with"};
  return kEnglish;
}

bool is_word_character(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return byte >= 0x80 || c == '_' || std::isalnum(byte) != 0;
}

std::string list_words(std::string_view text, const StopWords& stop_words) {
  std::string list(1, kWordEdge);
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t start = list.size();
    for (; at < text.size(); ++at) {
      if (text[at] == '\\' && at + 1 < text.size() && text[at + 1] != kWordEdge) {
        ++at;
      } else if (!is_word_character(text[at])) {
        break;
      }
      list += static_cast<char>(std::tolower(static_cast<unsigned char>(text[at])));
    }
    if (list.size() == start) continue;
    stop_words.contains(std::string_view(list).substr(start)) ? list.resize(start) : list.push_back(kWordEdge);
  }
  if (list.size() == 1) list.clear();
  list.shrink_to_fit();
  return list;
}

// Unlike find(), memmem() takes linear time whatever the text.
bool has_words(std::string_view list, std::string_view part) {
  return !list.empty() && memmem(list.data(), list.size(), part.data(), part.size()) != nullptr;
}

}  // namespace redoubt::server::search
