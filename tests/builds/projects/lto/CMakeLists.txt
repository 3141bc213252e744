cmake_minimum_required(VERSION 3.25)
project(lto CUDA)

add_executable(app main.cu)
set_target_properties(app PROPERTIES
  CUDA_ARCHITECTURES 80
  CUDA_SEPARABLE_COMPILATION ON
  INTERPROCEDURAL_OPTIMIZATION ${IPO})
