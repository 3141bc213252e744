cmake_minimum_required(VERSION 3.25)
project(healthy CXX CUDA)

option(WITH_THRUST "Build the file that uses Thrust, which is slow" OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_subdirectory(kernels)
add_subdirectory(app)
