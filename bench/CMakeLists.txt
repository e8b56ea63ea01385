if(TENSORJOULE_HAS_CUDA)
  add_executable(meter_bench meter_bench.cpp)
  target_link_libraries(meter_bench PRIVATE tensorjoule)
endif()
