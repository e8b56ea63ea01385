# tj_nvml_headers: nvml.h, which some CUDA toolkits lack and a build without CUDA needs too. Only
# the header is used, since the library comes with the driver and is loaded on first use.

set(TENSORJOULE_TOOLS_DIR ${PROJECT_SOURCE_DIR}/.tools CACHE PATH "Where fetched tools are kept")

# tensorjoule_nvidia_header(target header requirement) defines a target for `header`: the
# toolkit's copy, or else the one in NVIDIA's PyPI package `requirement`, fetched when missing.
function(tensorjoule_nvidia_header target header requirement)
  set(home ${TENSORJOULE_TOOLS_DIR}/${target})
  set(search ${target}_DIR ${header} HINTS ${CUDAToolkit_INCLUDE_DIRS} PATHS ${home}
             PATH_SUFFIXES nvidia/cu13/include)
  if(NOT EXISTS "${${target}_DIR}/${header}")
    unset(${target}_DIR CACHE)
  endif()
  find_path(${search})
  if(NOT ${target}_DIR)
    message(STATUS "Fetching ${header} (${requirement})")
    find_package(Python3 REQUIRED COMPONENTS Interpreter)
    execute_process(COMMAND ${Python3_EXECUTABLE} -m pip install --quiet --no-deps --upgrade
                            --disable-pip-version-check --target ${home} ${requirement}
                    OUTPUT_VARIABLE log ERROR_VARIABLE log)
    find_path(${search})
    if(NOT ${target}_DIR)
      message(FATAL_ERROR "${header} is missing and pip could not fetch ${requirement}. "
                          "Name its folder with -D${target}_DIR=FOLDER.\n${log}")
    endif()
  endif()
  add_library(${target} INTERFACE)
  target_include_directories(${target} SYSTEM INTERFACE ${${target}_DIR})
  target_link_libraries(${target} INTERFACE ${CMAKE_DL_LIBS})
endfunction()

tensorjoule_nvidia_header(tj_nvml_headers nvml.h nvidia-nvml-dev==13.0.87)
tensorjoule_nvidia_header(tj_nvtx_headers nvtx3/nvToolsExt.h nvidia-nvtx==13.0.85)
