extern int missing(void);
__attribute__((weak)) int fallback(void) { return 1; }
__attribute__((visibility("hidden"))) int internal(void) { return 2; }
int answer(void) { return missing(); }
