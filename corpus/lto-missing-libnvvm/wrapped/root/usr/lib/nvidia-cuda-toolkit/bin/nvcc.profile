NVVMIR_LIBRARY_DIR = $(_HERE_)/../libdevice
PATH += $(_HERE_):
INCLUDES += -I$(_HERE_)/../../../include
LIBRARIES =+ $(_SPACE_) -L$(_HERE_)/../../x86_64-linux-gnu
