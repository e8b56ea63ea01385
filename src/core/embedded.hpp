#pragma once

#include <string_view>
#include <vector>

namespace tj {

/// A text file that the build compiled in; see cmake/Embed.cmake.
struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

std::vector<EmbeddedFile> embedded_styles();      ///< src/render/page.css
std::vector<EmbeddedFile> embedded_literature();  ///< src/record/literature.json
std::vector<EmbeddedFile> embedded_results();     ///< results/*.json

}  // namespace tj
