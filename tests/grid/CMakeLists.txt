tensorjoule_tests(grid USES grid)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(grid_fuzzer fuzz_target.cpp)
  target_link_libraries(grid_fuzzer PRIVATE tj_grid)
  target_link_options(grid_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
