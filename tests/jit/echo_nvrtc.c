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
static const int ARCHITECTURES[] = {75, 80, 86, 87, 90, 100, 101, 120};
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

nvrtcResult nvrtcGetNumSupportedArchs(int *numArchs) {
    *numArchs = sizeof ARCHITECTURES / sizeof *ARCHITECTURES;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *supportedArchs) {
    memcpy(supportedArchs, ARCHITECTURES, sizeof ARCHITECTURES);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *prog, const char *src, const char *name,
                               int numHeaders, const char *const *headers,
                               const char *const *includeNames) {
    nvrtcProgram made = calloc(1, sizeof *made);
    if (!made || !(made->stream = open_memstream(&made->text, &made->length)))
        abort();
    fprintf(made->stream, "nvrtc %d on %s\n%s", ECHO_MAJOR, name, src);
    for (int i = 0; i < numHeaders; i++)
        fprintf(made->stream, "header %s\n%s", includeNames[i], headers[i]);
    fflush(made->stream);
    *prog = made;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *prog) {
    fclose((*prog)->stream);
    free((*prog)->text);
    free(*prog);
    return NVRTC_SUCCESS;
}

static pthread_barrier_t pair;

__attribute__((constructor)) static void pair_init(void) {
    pthread_barrier_init(&pair, NULL, 2);
}

static void words_obey(nvrtcProgram prog) {
    prog->failed = strstr(prog->text, "#define ECHO_FAIL");
    prog->empty = strstr(prog->text, "#define ECHO_NOTHING");
    if (strstr(prog->text, "#define ECHO_SLOWLY"))
        usleep(20000);
    if (strstr(prog->text, "#define ECHO_IN_PAIRS"))
        pthread_barrier_wait(&pair);
    if (strstr(prog->text, "#define ECHO_IN_C_LOCALE"))
        setlocale(LC_ALL, "C");
    if (strstr(prog->text, "#define ECHO_STOP_ONCE") && mkfifo("stopped", 0600) == 0)
        raise(SIGSTOP);
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char *const *options) {
    int file = open("compiles", O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (file < 0 || write(file, "+", 1) != 1 || close(file) != 0)
        abort();
    words_obey(prog);
    for (int i = 0; i < numOptions; i++)
        fprintf(prog->stream, "option %s\n", options[i]);
    fflush(prog->stream);
    return prog->failed ? NVRTC_ERROR_COMPILATION : NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t *logSizeRet) {
    *logSizeRet = prog->failed ? sizeof LOG : 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char *log) {
    memcpy(log, prog->failed ? LOG : "", prog->failed ? sizeof LOG : 1);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram prog, size_t *ptxSizeRet) {
    *ptxSizeRet = prog->length + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram prog, char *ptx) {
    memcpy(ptx, prog->text, prog->length + 1);
    return NVRTC_SUCCESS;
}

/* As with the real one, a virtual architecture has no cubin. */
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet) {
    *cubinSizeRet = prog->empty || strstr(prog->text, "=compute_") ? 0 : prog->length + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin) {
    return nvrtcGetPTX(prog, cubin);
}
