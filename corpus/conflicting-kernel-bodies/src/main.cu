#include <cstdio>

#include "set.h"

bool other();
int main() {
    int right = runs_own_body() + other();
    printf("%d of 2 launches ran their own body\n", right);
    return right != 2;
}
