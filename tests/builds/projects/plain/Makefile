# Each build system here links $CUDA_LIBS, which the test puts in a right or a wrong order.
all:
	$(MAKE) -C lib
	$(MAKE) -C app
