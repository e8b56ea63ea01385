# What comes from NVIDIA: the CUDA toolkit, where there is one, and two headers that a build without
# CUDA needs too. Sets TENSORJOULE_HAS_CUDA and defines tj_nvml_headers and tj_nvtx_headers.

set(TENSORJOULE_TOOLS_DIR ${PROJECT_SOURCE_DIR}/.tools CACHE PATH "Where fetched tools are kept")
set(oldest_cuda 12.8)
# NVIDIA's PyPI packages, which unpack into the layout of a toolkit.
set(pypi_layout nvidia/cu13)
set(pypi_toolkit nvidia-cuda-nvcc==13.0.88 nvidia-nvvm==13.0.88 nvidia-cuda-crt==13.0.88
                 nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85 nvidia-cublas==13.1.0.3)
set(pypi_oldest_driver 580)

# Installs PyPI packages into .tools/<name>, which appears whole or not at all. Failing to is an
# error, unless they are OPTIONAL.
function(tensorjoule_pip_install name)
  cmake_parse_arguments(PARSE_ARGV 1 arg OPTIONAL "" "")
  set(home ${TENSORJOULE_TOOLS_DIR}/${name})
  list(JOIN arg_UNPARSED_ARGUMENTS " " packages)
  message(STATUS "Fetching ${packages} into ${home}")
  find_program(TENSORJOULE_PIP_PYTHON python3 REQUIRED)
  file(REMOVE_RECURSE ${home} ${home}.part)
  execute_process(COMMAND ${TENSORJOULE_PIP_PYTHON} -m pip install --quiet --no-deps
                          --disable-pip-version-check --target ${home}.part ${arg_UNPARSED_ARGUMENTS}
                  RESULT_VARIABLE status OUTPUT_VARIABLE log ERROR_VARIABLE log)
  if(status EQUAL 0)
    file(RENAME ${home}.part ${home})
  elseif(arg_OPTIONAL)
    message(STATUS "pip could not fetch them; going on without")
  else()
    message(FATAL_ERROR "pip could not fetch ${packages}; see docs/building.md.\n${log}")
  endif()
endfunction()

# The first nvcc that is recent enough: distributions often put an older one on the PATH.
function(tensorjoule_find_nvcc result)
  find_program(on_path nvcc NO_CACHE)
  foreach(nvcc $ENV{CUDACXX} $ENV{CUDA_HOME}/bin/nvcc ${on_path} /usr/local/cuda/bin/nvcc
               ${TENSORJOULE_TOOLS_DIR}/cuda/${pypi_layout}/bin/nvcc)
    execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE banner ERROR_QUIET)
    if(banner MATCHES "release ([0-9.]+)" AND CMAKE_MATCH_1 VERSION_GREATER_EQUAL oldest_cuda)
      set(${result} ${nvcc} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# Fetches a toolkit where there is a GPU that can run its code, and otherwise says why not.
function(tensorjoule_provide_toolkit)
  execute_process(COMMAND nvidia-smi --query-gpu=driver_version --format=csv,noheader
                  OUTPUT_VARIABLE listing ERROR_QUIET)
  string(REGEX MATCH "^[0-9]+" driver "${listing}")
  set(lack "no CUDA toolkit of version ${oldest_cuda} or later")
  if(TENSORJOULE_FETCH_CUDA STREQUAL "ALWAYS" OR
     (TENSORJOULE_FETCH_CUDA AND driver GREATER_EQUAL pypi_oldest_driver))
    message(STATUS "There is ${lack}, so NVIDIA's packages stand in (about 0.5 GB)")
    tensorjoule_pip_install(cuda ${pypi_toolkit})
    # Wheels cannot hold links, and nvcc and CMake look for these.
    set(root ${TENSORJOULE_TOOLS_DIR}/cuda/${pypi_layout})
    file(CREATE_LINK lib ${root}/lib64 SYMBOLIC)
    foreach(library cudart cublasLt)
      file(CREATE_LINK lib${library}.so.13 ${root}/lib/lib${library}.so SYMBOLIC)
    endforeach()
  elseif(driver)
    message(WARNING "There is a GPU but ${lack}, so this build has no GEMMs or networks. Install a "
                    "toolkit, or run make with a driver of ${pypi_oldest_driver} or later, and it "
                    "fetches one. This driver is ${driver}.")
  else()
    message(STATUS "There is ${lack} and no GPU: building the CPU parts")
  endif()
endfunction()

if(TENSORJOULE_CUDA AND NOT CMAKE_CUDA_COMPILER)
  tensorjoule_find_nvcc(found_nvcc)
  if(NOT found_nvcc)
    tensorjoule_provide_toolkit()
    tensorjoule_find_nvcc(found_nvcc)
  endif()
  if(found_nvcc)
    set(CMAKE_CUDA_COMPILER ${found_nvcc} CACHE FILEPATH "The CUDA compiler" FORCE)
  endif()
endif()

# Portable kernels get machine code for Ampere and Hopper and PTX for later cards, unless other cards
# are asked for. A parent project's list may hold some older than Ampere, as CMake's default does.
function(tensorjoule_choose_architectures)
  set(asked ${CMAKE_CUDA_ARCHITECTURES})
  if(asked MATCHES "^(all|all-major|native)$")
    string(MAKE_C_IDENTIFIER ${asked} list)
    string(TOUPPER ${list} list)
    set(asked ${CMAKE_CUDA_ARCHITECTURES_${list}})
  endif()
  list(FILTER asked INCLUDE REGEX "^([89][0-9]|[0-9][0-9][0-9])")
  if(NOT asked)
    set(asked 80-real 90)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${asked} PARENT_SCOPE)
endfunction()

set(TENSORJOULE_HAS_CUDA OFF)
if(TENSORJOULE_CUDA AND CMAKE_CUDA_COMPILER)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 80-real 90)  # or enable_language would cache nvcc's default
  endif()
  enable_language(CUDA)
  tensorjoule_choose_architectures()
  # Nor do a parent's dialect and relocatable device code suit these kernels.
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_SEPARABLE_COMPILATION OFF)
  find_package(CUDAToolkit ${oldest_cuda} REQUIRED)
  # cuBLASLt is loaded by name on first use; this lets the loader find the toolkit's own.
  list(APPEND CMAKE_BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
  # CMake before 3.25.2 does not know nvcc's C++20 switch.
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;--expt-relaxed-constexpr>")
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION "")
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION "")
  set(TENSORJOULE_HAS_CUDA ON)
endif()

# tensorjoule_nvidia_header(target header package) defines a target for `header`: the toolkit's
# copy, or else the one in NVIDIA's PyPI package. The libraries behind them load on first use.
function(tensorjoule_nvidia_header target header package)
  set(search ${target}_DIR ${header} HINTS ${CUDAToolkit_INCLUDE_DIRS}
             PATHS ${TENSORJOULE_TOOLS_DIR}/${target} PATH_SUFFIXES ${pypi_layout}/include)
  if(NOT EXISTS "${${target}_DIR}/${header}")
    unset(${target}_DIR CACHE)
  endif()
  find_path(${search})
  if(NOT ${target}_DIR)
    tensorjoule_pip_install(${target} ${package})
    find_path(${search} REQUIRED)
  endif()
  add_library(${target} INTERFACE)
  target_include_directories(${target} SYSTEM INTERFACE ${${target}_DIR})
  target_link_libraries(${target} INTERFACE ${CMAKE_DL_LIBS})
endfunction()

tensorjoule_nvidia_header(tj_nvml_headers nvml.h nvidia-nvml-dev==13.0.87)
tensorjoule_nvidia_header(tj_nvtx_headers nvtx3/nvToolsExt.h nvidia-nvtx==13.0.85)

# `inspect` runs cuobjdump and nvdisasm, which slim toolkits lack. It is the only command that
# does, so only a strict build, which must skip no test, insists on them.
function(tensorjoule_find_binary_tools)
  set(fetched ${TENSORJOULE_TOOLS_DIR}/tj_binary_tools/${pypi_layout}/bin)
  foreach(folder ${tj_binary_tools_DIR} ${CUDAToolkit_BIN_DIR} ${fetched})
    if(EXISTS ${folder}/cuobjdump AND EXISTS ${folder}/nvdisasm)
      set(tj_binary_tools_DIR ${folder} PARENT_SCOPE)
      return()
    endif()
  endforeach()
  if(TENSORJOULE_HAS_CUDA AND (TENSORJOULE_FETCH_CUDA OR TENSORJOULE_WERROR))
    if(NOT TENSORJOULE_WERROR)
      set(need OPTIONAL)
    endif()
    tensorjoule_pip_install(tj_binary_tools ${need} nvidia-cuda-cuobjdump==13.2.86
                            nvidia-cuda-nvdisasm==13.2.86)
    set(tj_binary_tools_DIR ${fetched} PARENT_SCOPE)
  endif()
endfunction()

# On other machines, the program must not run what lies at this one's paths.
if(NOT TENSORJOULE_PORTABLE_WHEEL)
  tensorjoule_find_binary_tools()
endif()
