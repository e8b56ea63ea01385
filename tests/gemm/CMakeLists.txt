if(TENSORJOULE_HAS_CUDA)
  tensorjoule_tests(gemm USES gemm LINKS Threads::Threads)
endif()
