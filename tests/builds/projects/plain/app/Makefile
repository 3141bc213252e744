app: main.o
	$(CXX) -o $@ *.o \
	    -L../lib -lsolver -L$(CUDA_LIB) $(CUDA_LIBS)
