libsolver.a: solver.o
	ar rcs $@ $^
