find_library(CURAND curand_static HINTS ${CUDAToolkit_LIBRARY_DIR} REQUIRED)

add_executable(old EXCLUDE_FROM_ALL random.cpp)
target_link_libraries(old PRIVATE ${CURAND} CUDA::cudart_static)

add_executable(dice random.cpp)
target_link_libraries(dice PRIVATE m)
target_link_libraries(dice PRIVATE
  ${CURAND} CUDA::culibos
  CUDA::cudart_static)

add_executable(app main.cu step.cu)
set_target_properties(app PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
