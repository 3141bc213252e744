add_executable(app main.c)
target_link_libraries(app solver "-L$ENV{CUDA_LIB} $ENV{CUDA_LIBS}" stdc++ m)
