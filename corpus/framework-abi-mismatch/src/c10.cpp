// Stands in for PyTorch or, with EXTENSION, for an extension of it.
#include <string>

namespace c10 {
void warn(const std::string &message);
void added_later();
}

#if defined(EXTENSION)
void run(const std::string &message) {
    c10::warn(message);
    c10::added_later();
}
extern "C" void PyInit_native() {}
#else
void c10::warn(const std::string &) {}
#if !defined(OLD)
void c10::added_later() {}
#endif
#endif
