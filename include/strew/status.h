/* Versions, statuses and error messages. The library never prints, aborts or exits. */
#ifndef STREW_STATUS_H
#define STREW_STATUS_H

#define STREW_VERSION "0.2.0"

#ifdef __cplusplus
#define STREW_API extern "C" __attribute__((visibility("default")))
#else
#define STREW_API __attribute__((visibility("default")))
#endif

typedef enum strew_status {
    STREW_OK = 0,
    STREW_ERROR_ARGUMENT = 1,     /* the call was refused, and nothing was written */
    STREW_ERROR_INDEX = 2,        /* an index was out of range; every other cell is good */
    STREW_ERROR_UNSUPPORTED = 3,  /* this device, or a forced strategy, cannot do that */
    STREW_ERROR_MEMORY = 4,       /* host or device memory ran out */
    STREW_ERROR_SETTING = 5,      /* an unknown setting, or a bad value for one */
    STREW_ERROR_IO = 6,           /* a file or folder that was asked for cannot be used */
    STREW_ERROR_NO_DEVICE = 7,    /* no CUDA driver, or no such device */
    STREW_ERROR_COMPILER = 8,     /* NVRTC is missing or too old, or a kernel did not compile */
    STREW_ERROR_NOT_CACHED = 9,   /* a kernel is not cached, and compiling is switched off */
    STREW_ERROR_DRIVER = 10,      /* a CUDA call failed; the handles stay usable */
    STREW_ERROR_CONTEXT_LOST = 11 /* the CUDA context is dead; handles can only be destroyed */
} strew_status;

/* The version of the library that is loaded, which may be newer than STREW_VERSION. */
STREW_API const char *strew_version(void);

/* The status's name in this header, such as "STREW_ERROR_INDEX". */
STREW_API const char *strew_status_name(strew_status status);

/* What went wrong in this thread's latest failed call. Valid until its next call of strew. */
STREW_API const char *strew_last_error(void);

#endif
