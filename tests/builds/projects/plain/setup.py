import os

from setuptools import Extension, setup

libraries = ["-L" + os.environ["CUDA_LIB"], *os.environ["CUDA_LIBS"].split(), "-lstdc++"]
solver = Extension("solver", ["lib/solver.c"], extra_link_args=libraries)
setup(name="plain", version="1", packages=[], ext_modules=[solver])
