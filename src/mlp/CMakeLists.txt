tensorjoule_layer(mlp USES data formats plan LINKS Threads::Threads)
if(TENSORJOULE_HAS_CUDA)
  target_link_libraries(tj_mlp PUBLIC tj_gemm tj_gpu)
endif()

# The CPU reference does 718 G MACs before a measurement, whatever the build type.
set_source_files_properties(products.cpp PROPERTIES COMPILE_OPTIONS
  "-O3;-ffp-contract=fast;-fassociative-math;-fno-signed-zeros;-fno-trapping-math")

# The persistent kernel moves registers between its warps on Hopper, which takes sm_90a.
if(TENSORJOULE_HAS_CUDA)
  list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "^90$" "90-virtual" OUTPUT_VARIABLE others)
  set_target_properties(tj_mlp PROPERTIES CUDA_ARCHITECTURES "${others}")
  target_compile_options(tj_mlp PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:-gencode=arch=compute_90a$<COMMA>code=sm_90a>")
  tensorjoule_check_kernels(tj_mlp)
endif()
