// The hmp program.

int main(void) { return 2; }
