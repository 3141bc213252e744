#include "clear.h"
int main() { clear({}); }
