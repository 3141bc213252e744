add_library(kernels STATIC scale.cu factor.cu)
set_target_properties(kernels PROPERTIES CUDA_SEPARABLE_COMPILATION ON)

add_library(plugin SHARED plugin.cpp)
target_link_libraries(plugin PRIVATE kernels)
set_target_properties(plugin PROPERTIES CUDA_RESOLVE_DEVICE_SYMBOLS ON)
