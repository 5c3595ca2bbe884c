/* Small text files as people and their editors save them. */
#ifndef STREW_RUNTIME_BASE_TEXT_FILE_H
#define STREW_RUNTIME_BASE_TEXT_FILE_H

#include <stddef.h>

#include "strew/status.h"

enum { TEXT_FILE_MOST_BYTES = 1 << 20 };

/* Gives UTF-8 with plain spaces, to be released with free(). `kind` is for messages: "settings".
 * `refusal` is the status for a file that is too large, or is not text. */
strew_status text_file_read(const char *path, const char *kind, strew_status refusal, char **text);

/* The same for a file's bytes. */
strew_status text_file_decode(const char *path, const void *bytes, size_t size,
                              strew_status refusal, char **text);

/* Cuts off a line, which ends with LF, CR LF or CR. */
char *text_file_next_line(char **rest);

#endif
