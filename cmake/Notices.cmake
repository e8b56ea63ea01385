# Gathers into a wheel the notices of the libraries that are compiled in, from their own files.

set(notices ${PROJECT_BINARY_DIR}/NOTICES)
file(WRITE ${notices} [[
tensorjoule's binaries hold code from the libraries below, each under its own terms. They also hold
code from Boost and LEMON (Boost Software License 1.0) and, if built with CUDA, from libcu++ (Apache
License 2.0 with LLVM Exceptions). Those licences ask for no notice with object code.
]])

# tensorjoule_notice(title glob...) takes the first file found: of a header, its opening comment.
function(tensorjoule_notice title)
  foreach(pattern IN LISTS ARGN)
    file(GLOB found ${pattern})
    foreach(path IN LISTS found)
      file(READ ${path} text)
      if(path MATCHES "\\.h$")
        string(FIND "${text}" "*/" end)
        string(SUBSTRING "${text}" 0 ${end} text)
      endif()
      if(text MATCHES "Copyright")
        file(APPEND ${notices} "\n\n======== ${title} ========\n\n${text}")
        return()
      endif()
    endforeach()
  endforeach()
  if(TENSORJOULE_PORTABLE_WHEEL)
    message(FATAL_ERROR "A wheel for others needs the notice of ${title}, from one of: ${ARGN}")
  endif()
  message(WARNING "The notice of ${title} was not found, so do not pass this wheel on")
endfunction()

# The header may lie in any folder that the target includes.
function(tensorjoule_header_notice title target header)
  get_target_property(paths ${target} INTERFACE_INCLUDE_DIRECTORIES)
  list(TRANSFORM paths APPEND /${header})
  tensorjoule_notice(${title} ${paths})
endfunction()

tensorjoule_header_notice(fmt Fmt::format fmt/format.h)
tensorjoule_notice("JSON for Modern C++" ${json_SOURCE_DIR}/LICENSE.MIT
                   /usr/share/doc/nlohmann-json3-dev/copyright)
if(cli11_SOURCE_DIR)
  tensorjoule_notice(CLI11 ${cli11_SOURCE_DIR}/LICENSE)
else()
  tensorjoule_notice(CLI11 /usr/share/doc/libcli11-dev/copyright)
endif()
tensorjoule_header_notice(zlib ZLIB::ZLIB zlib.h)
tensorjoule_header_notice(MiniZip Minizip::unzip unzip.h)
tensorjoule_notice(nanobind ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
tensorjoule_notice(robin-map ${nanobind_DIR}/../ext/robin_map/include/tsl/robin_map.h)
tensorjoule_header_notice(NVML tj_nvml_headers nvml.h)
tensorjoule_header_notice(NVTX tj_nvtx_headers nvtx3/nvToolsExt.h)
if(TENSORJOULE_HAS_CUDA)
  tensorjoule_header_notice("The CUDA runtime's headers" CUDA::cudart_static cuda_runtime.h)
  set(toolkit ${CUDAToolkit_BIN_DIR}/..)
  set(from_pypi nvidia_cuda_runtime-*.dist-info/licenses/License.txt)
  tensorjoule_notice("The CUDA runtime" ${toolkit}/EULA.txt ${toolkit}/../../${from_pypi}
                     ${toolkit}/*/${from_pypi} /usr/share/doc/cuda-cudart-dev-*/copyright)
endif()

install(FILES ${notices} DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT python
        EXCLUDE_FROM_ALL)
