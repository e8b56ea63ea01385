set(layers "")
foreach(layer core formats data grid plan meter gpu gemm mlp probe)
  if(TARGET tj_${layer})  # some exist only in a build with CUDA
    list(APPEND layers ${layer})
  endif()
endforeach()
tensorjoule_layer(study USES ${layers})
