bin_PROGRAMS = app
app_SOURCES = main.c
app_LDADD = ../lib/libsolver.la -L$(CUDA_LIB) $(CUDA_LIBS) -lstdc++ -lm
