# tensorjoule_embed(target function file...) compiles text files into the target, so that the
# program needs none beside it. It defines `std::vector<tj::EmbeddedFile> tj::<function>()`, which
# core/embedded.hpp describes. The list of files may be empty.
function(tensorjoule_embed target function)
  set(entries "")
  foreach(file IN LISTS ARGN)
    file(READ ${file} text)
    cmake_path(GET file FILENAME name)
    string(APPEND entries "{\"${name}\", R\"tj_embedded(${text})tj_embedded\"sv},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "core/embedded.hpp"

using namespace std::string_view_literals;

std::vector<tj::EmbeddedFile> tj::@function@() { return {@entries@}; }
]])
  target_sources(${target} PRIVATE ${source})
endfunction()
