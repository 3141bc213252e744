#include "set.h"
bool other() { return runs_own_body(); }
