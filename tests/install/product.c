#include <dtspump_host.h>
#include <stdio.h>

int main(void) { return puts(dtspump_version()) == EOF; }
