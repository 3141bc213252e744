project('healthy', 'cuda', 'cpp')

flags = ['-arch=sm_80', '-rdc=true']
kernels = static_library('kernels', 'kernels/scale.cu', 'kernels/factor.cu', cuda_args: flags)
objects = get_option('archive') ? [] : kernels.extract_all_objects(recursive: false)
executable('solve', 'app/main.cu', objects: objects, link_with: kernels,
  cuda_args: flags, link_args: flags)
