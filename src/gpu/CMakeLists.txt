if(TENSORJOULE_HAS_CUDA)
  tensorjoule_layer(gpu USES core LINKS CUDA::cudart_static)
endif()
