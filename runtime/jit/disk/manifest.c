#include "runtime/jit/disk/manifest.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cache/file.h"
#include "cache/lock.h"
#include "runtime/base/text.h"

enum { MOST_BYTES = 16 << 20 }; /* all that the command line reads */

static const char HEADER[] = "# strew manifest 1";

/* An editor may have left a byte order mark, CR or CR LF, or no end to the last line. */
static bool has_line(const char *contents, const char *line) {
    size_t length = strlen(line);
    if (strncmp(contents, "\xef\xbb\xbf", 3) == 0)
        contents += 3;
    for (const char *at = contents; (at = strstr(at, line)); at++)
        if ((at == contents || strchr("\r\n", at[-1])) && strchr("\r\n", at[length]))
            return true;
    return false;
}

/* These return what went wrong, or NULL. */

static const char *append(int file, const char *contents, size_t size, const char *line) {
    struct text text = {0};
    bool is_ended = size > 0 && contents[size - 1] == '\n';
    text_append(&text, "%s%s%s\n", size ? "" : HEADER, is_ended ? "" : "\n", line);
    errno = text.failed ? ENOMEM : ENOSPC; /* a short write sets none */
    bool is_written = !text.failed && file_size_allowed(size + text.length) &&
                      pwrite(file, text.chars, text.length, (off_t)size) == (ssize_t)text.length;
    const char *trouble = is_written ? NULL : strerror(errno);
    free(text.chars);
    if (trouble && ftruncate(file, (off_t)size) != 0)
        return "its last line may be incomplete";
    return trouble;
}

static const char *add_locked(int file, const char *line) {
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return "it is not a plain file";
    size_t size = (size_t)status.st_size;
    if (size + strlen(line) + 2 > MOST_BYTES)
        return "it would pass the limit of 16 MiB; record a shorter run";
    char *contents = calloc(size + 1, 1);
    if (!contents)
        return strerror(ENOMEM);
    const char *trouble = NULL;
    if (pread(file, contents, size, 0) != (ssize_t)size)
        trouble = "it cannot be read";
    else if (strlen(contents) < size)
        trouble = "it holds a NUL byte, so it may be UTF-16 or binary; save it as UTF-8";
    else if (size > 0 && !has_line(contents, HEADER))
        trouble = "it is not a manifest of this version's format; name a new file";
    else if (!has_line(contents, line))
        trouble = append(file, contents, size, line);
    free(contents);
    return trouble;
}

void manifest_add(const struct settings *settings, const char *line) {
    int file = open(settings->manifest_file, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
    const char *trouble = file < 0 ? strerror(errno)
                          : lock_wait(file, 0, settings->cache_wait_ms) == LOCK_BUSY
                              ? "another process holds its lock"
                              : add_locked(file, line);
    lock_file_close(file);
    if (trouble)
        log_line(settings, STREW_LOG_WARNING, "cannot add a problem to %s: %s",
                 settings->manifest_file, trouble);
}
