/* The settings by name: what the API, the file reader and the environment all go through. */
#ifndef STREW_RUNTIME_SETTINGS_TABLE_H
#define STREW_RUNTIME_SETTINGS_TABLE_H

#include <stddef.h>

#include "runtime/settings/settings.h"

/* Those up to SETTING_WORD ignore letter case; those from it on are stored as text. */
enum setting_type {
    SETTING_FLAG,    /* bool */
    SETTING_LEVEL,   /* strew_log_level */
    SETTING_COUNT,   /* int64_t */
    SETTING_BYTES,   /* int64_t */
    SETTING_WORD,    /* char[], in lower case */
    SETTING_PATH,    /* char[], absolute */
    SETTING_FOLDERS, /* char[], absolute */
    SETTING_LIBRARY, /* char[], absolute or a bare name */
    SETTING_OPTIONS, /* char[] */
};

struct setting {
    const char *name;
    size_t offset, size; /* of its field in struct settings */
    enum setting_type type;
    const char *initial;
    const char *help;
    bool live;        /* a runtime may change it */
    int64_t most;     /* of a count; 0: any */
    int64_t multiple; /* of a count; 0: any */
};

extern const struct setting settings_table[];
extern const size_t settings_count;

/* Ignores letter case, and takes '-' or ' ' for '_'. Failure names the nearest setting. */
strew_status setting_find(const char *name, const struct setting **setting);

/* Relative paths start at `base`, or at the working folder if that is NULL.
 * A refused value changes nothing. */
strew_status setting_parse(const struct setting *setting, const char *value, const char *base,
                           struct settings *settings);

enum { SETTING_NUMBER_SIZE = 24 };

/* The value as setting_parse takes it: a constant, the field itself, or `number` filled in. */
const char *setting_format(const struct setting *setting, const struct settings *settings,
                           char number[SETTING_NUMBER_SIZE]);

/* Makes `value` absolute as setting_parse does, and expands a leading "~". */
strew_status settings_resolve_path(const char *value, const char *base, char path[PATH_MAX]);

/* Gives $<variable>/<tail>, else $HOME/<fallback>/<tail>, else false and an empty path. */
bool settings_xdg_path(const char *variable, const char *fallback, const char *tail,
                       char path[PATH_MAX]);

#endif
