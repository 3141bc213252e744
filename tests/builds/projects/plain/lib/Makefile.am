noinst_LTLIBRARIES = libsolver.la
libsolver_la_SOURCES = solver.c
