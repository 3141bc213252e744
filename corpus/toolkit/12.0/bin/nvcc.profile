TOP = $(_HERE_)/..
NVVMIR_LIBRARY_DIR = $(TOP)/$(_NVVM_BRANCH_)/libdevice
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/lib"
