int ENTRY(void);

int main(void) { return ENTRY(); }
