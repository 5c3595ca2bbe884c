/* An NVRTC whose "code" is the text of all that it was given. The build sets ECHO_MAJOR. It adds a
 * byte to the file "compiles" for each compile, and obeys some words in a kernel's defines. */
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop

struct _nvrtcProgram {
    char *text;
    size_t length;
    FILE *stream;
    bool failed, empty;
};

#if ECHO_MAJOR == 12
static const int ARCHITECTURES[] = {50, 75, 80, 86, 90};
#else
static const int ARCHITECTURES[] = {75, 80, 86, 90, 120};
#endif

static const char LOG[] = "line 1: the echo refuses";

nvrtcResult nvrtcVersion(int *major, int *minor) {
    *major = ECHO_MAJOR;
    *minor = 2;
    return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result) {
    return result == NVRTC_SUCCESS ? "success" : "failure";
}

nvrtcResult nvrtcGetNumSupportedArchs(int *count) {
    *count = sizeof ARCHITECTURES / sizeof *ARCHITECTURES;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *architectures) {
    memcpy(architectures, ARCHITECTURES, sizeof ARCHITECTURES);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name,
                               int count, const char *const *headers, const char *const *names) {
    nvrtcProgram made = calloc(1, sizeof *made);
    if (!made || !(made->stream = open_memstream(&made->text, &made->length)))
        abort();
    fprintf(made->stream, "nvrtc %d on %s\n%s", ECHO_MAJOR, name, source);
    for (int i = 0; i < count; i++)
        fprintf(made->stream, "header %s\n%s", names[i], headers[i]);
    fflush(made->stream);
    *program = made;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
    fclose((*program)->stream);
    free((*program)->text);
    free(*program);
    return NVRTC_SUCCESS;
}

static pthread_barrier_t pair;

__attribute__((constructor)) static void pair_init(void) {
    pthread_barrier_init(&pair, NULL, 2);
}

static void words_obey(nvrtcProgram program) {
    program->failed = strstr(program->text, "#define ECHO_FAIL");
    program->empty = strstr(program->text, "#define ECHO_NOTHING");
    if (strstr(program->text, "#define ECHO_SLOWLY"))
        usleep(20000);
    if (strstr(program->text, "#define ECHO_IN_PAIRS"))
        pthread_barrier_wait(&pair);
    if (strstr(program->text, "#define ECHO_IN_C_LOCALE"))
        setlocale(LC_ALL, "C");
    if (strstr(program->text, "#define ECHO_STOP_ONCE") && mkfifo("stopped", 0600) == 0)
        raise(SIGSTOP);
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
    int file = open("compiles", O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (file < 0 || write(file, "+", 1) != 1 || close(file) != 0)
        abort();
    words_obey(program);
    for (int i = 0; i < count; i++)
        fprintf(program->stream, "option %s\n", options[i]);
    fflush(program->stream);
    return program->failed ? NVRTC_ERROR_COMPILATION : NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *size) {
    *size = program->failed ? sizeof LOG : 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) {
    memcpy(log, program->failed ? LOG : "", program->failed ? sizeof LOG : 1);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t *size) {
    *size = program->length + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char *code) {
    memcpy(code, program->text, program->length + 1);
    return NVRTC_SUCCESS;
}

/* As with the real one, a virtual architecture has no cubin. */
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size) {
    *size = program->empty || strstr(program->text, "=compute_") ? 0 : program->length + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *code) {
    return nvrtcGetPTX(program, code);
}
