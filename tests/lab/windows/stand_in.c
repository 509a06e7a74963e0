/* Stands in for HTCondor's programs. With -A PIPE it holds that pipe, and closes its standard error as a ready
   condor_procd does. If a file has its name with .out or .err added, it prints that instead, and ends. */
#include <windows.h>
#include <stdio.h>
#include <string.h>

static BOOL print(const char *ending, FILE *stream) {
    char path[MAX_PATH + 8];
    GetModuleFileNameA(NULL, path, MAX_PATH);
    FILE *file = fopen(strcat(path, ending), "r");
    for (int letter; file && (letter = fgetc(file)) != EOF;) fputc(letter, stream);
    return file != NULL;
}

int main(int count, char **words) {
    if (print(".out", stdout)) return 0;
    if (print(".err", stderr)) return 1;
    if (count > 2 && CreateNamedPipeA(words[2], PIPE_ACCESS_DUPLEX, PIPE_TYPE_BYTE, 1, 0, 0, 0, NULL) ==
                         INVALID_HANDLE_VALUE) return 1;
    fclose(stderr);
    Sleep(300 * 1000);
}
