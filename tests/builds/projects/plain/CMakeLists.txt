cmake_minimum_required(VERSION 3.25)
project(plain C)

add_library(solver STATIC lib/solver.c)
add_subdirectory(app)
