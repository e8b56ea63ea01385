# Takes the place of the driver's library, in a folder of its own for LD_LIBRARY_PATH.
add_library(stand_in_nvml SHARED stand_in/nvml.cpp stand_in/nvtx.cpp)
set_target_properties(stand_in_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand_in)
target_include_directories(stand_in_nvml PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(stand_in_nvml PRIVATE tj_nvml_headers tj_nvtx_headers)

add_executable(stand_in_load stand_in/load.cpp)

tensorjoule_tests(meter USES meter LINKS stand_in_nvml)
target_compile_definitions(meter_tests PRIVATE STAND_IN_NVML="$<TARGET_FILE:stand_in_nvml>")
