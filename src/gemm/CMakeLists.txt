if(NOT TENSORJOULE_HAS_CUDA)
  return()
endif()

tensorjoule_layer(gemm USES gpu plan formats LINKS ${CMAKE_DL_LIBS})
file(GLOB portable_kernels CONFIGURE_DEPENDS kernels/*.cu)
target_sources(tj_gemm PRIVATE ${portable_kernels})

# wgmma exists only on sm_90a. Each plan::Math gets a source file, so that they compile side by side.
add_library(tj_wgmma_kernels OBJECT)
foreach(math fp16 bf16 tf32 e4m3 e5m2 e4m3_fast e5m2_fast int8 b1 split)
  configure_file(kernels/wgmma/instance.cu.in wgmma_${math}.cu @ONLY)
  target_sources(tj_wgmma_kernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/wgmma_${math}.cu)
endforeach()
set_target_properties(tj_wgmma_kernels PROPERTIES CUDA_ARCHITECTURES OFF UNITY_BUILD OFF)
target_compile_options(tj_wgmma_kernels PRIVATE -gencode=arch=compute_90a,code=sm_90a)
target_link_libraries(tj_wgmma_kernels PRIVATE tj_gpu Boost::headers)
target_sources(tj_gemm PRIVATE $<TARGET_OBJECTS:tj_wgmma_kernels>)

tensorjoule_check_kernels(tj_gemm tj_wgmma_kernels)
