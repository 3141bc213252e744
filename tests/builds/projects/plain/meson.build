project('plain', 'c', 'cpp')

solver = static_library('solver', 'lib/solver.c')
executable('solve', 'app/main.c', link_with: solver, link_language: 'cpp',
  link_args: run_command('sh', '-c', 'echo -L$CUDA_LIB $CUDA_LIBS', check: true).stdout().split())
