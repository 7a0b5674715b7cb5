/* describe FILE: prints the targets of the module in FILE. */
#include <stdio.h>

#include "tracer/fatbin.h"

int main(int argc, char **argv)
{
    static char image[1 << 20];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file)
        return 2;
    size_t size = fread(image, 1, sizeof image, file);
    fclose(file);
    if (size == sizeof image)
        return 2;

    char targets[256];
    fatbin_describe(image, targets, sizeof targets);
    puts(targets);
    return 0;
}
