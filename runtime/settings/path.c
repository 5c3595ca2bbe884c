/* Paths in settings are made absolute at once, so that a later chdir() moves nothing. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/error.h"
#include "runtime/settings/table.h"

static const char *absolute_variable(const char *name) {
    const char *value = secure_getenv(name);
    return value && value[0] == '/' ? value : NULL;
}

strew_status settings_resolve_path(const char *value, const char *base, char path[PATH_MAX]) {
    char working[PATH_MAX];
    const char *separator = "/";
    if (value[0] == '/') {
        base = separator = "";
    } else if (value[0] == '~' && (value[1] == '/' || !value[1])) {
        base = absolute_variable("HOME");
        if (!base)
            return FAIL(STREW_ERROR_SETTING, "HOME is not set, so write the path out in full");
        value++;
        separator = "";
    } else if (value[0] == '$' || value[0] == '~') {
        return FAIL(STREW_ERROR_SETTING, "only a leading ~/ is expanded; write the path in full");
    } else if (!base) {
        base = getcwd(working, sizeof working);
        if (!base)
            return FAIL(STREW_ERROR_SETTING, "the working folder is gone; give an absolute path");
    }
    if (snprintf(path, PATH_MAX, "%s%s%s", base, separator, value) >= PATH_MAX)
        return FAIL(STREW_ERROR_SETTING, "the path is longer than %d bytes", PATH_MAX - 1);
    return STREW_OK;
}

bool settings_xdg_path(const char *variable, const char *fallback, const char *tail,
                       char path[PATH_MAX]) {
    const char *root = absolute_variable(variable);
    const char *home = absolute_variable("HOME");
    int length = root   ? snprintf(path, PATH_MAX, "%s/%s", root, tail)
                 : home ? snprintf(path, PATH_MAX, "%s/%s/%s", home, fallback, tail)
                        : PATH_MAX;
    if (length >= PATH_MAX)
        path[0] = '\0';
    return length < PATH_MAX;
}
