if(TENSORJOULE_HAS_CUDA)
  tensorjoule_layer(gemm USES gpu plan formats LINKS ${CMAKE_DL_LIBS})
endif()
