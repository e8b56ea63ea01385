tensorjoule_layer(mlp USES data formats plan LINKS Threads::Threads)
if(TENSORJOULE_HAS_CUDA)
  target_link_libraries(tj_mlp PUBLIC tj_gemm tj_gpu)
endif()

# The CPU reference does 718 G MACs before a measurement, whatever the build type.
set_source_files_properties(products.cpp PROPERTIES COMPILE_OPTIONS
  "-O3;-ffp-contract=fast;-fassociative-math;-fno-signed-zeros;-fno-trapping-math")
